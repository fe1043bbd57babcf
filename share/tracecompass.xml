<?xml version="1.0" encoding="UTF-8"?>
<!-- SPDX-License-Identifier: MIT -->
<!--
For the card traces that "dsutrace merge" writes: a row for each cluster, core and thread.
A core's row shows the thread that runs on it, and a thread's row the span that it is in.
Trace Compass drops the leading underscore from the name of a field, but not from that of a context.
-->
<tmfxml xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
	xsi:noNamespaceSchemaLocation="xmlDefinition.xsd">

	<timeGraphView id="dsutrace.card.view">
		<head>
			<analysis id="dsutrace.card"/>
			<label value="Card threads and spans"/>
		</head>
		<entry path="*">
			<display type="self"/>
			<entry path="*" displayText="true">
				<display type="self"/>
				<entry path="*" displayText="true">
					<display type="self"/>
					<entry path="*" displayText="true">
						<display type="self"/>
					</entry>
				</entry>
			</entry>
		</entry>
	</timeGraphView>

	<stateProvider id="dsutrace.card" version="1">
		<head>
			<traceType id="org.eclipse.linuxtools.tmf.ui.type.ctf"/>
			<label value="dsutrace card"/>
		</head>

		<location id="core">
			<stateAttribute type="eventField" value="cpu"/>
			<stateAttribute type="eventField" value="context._core"/>
		</location>
		<location id="thread">
			<stateAttribute type="location" value="core"/>
			<stateAttribute type="eventField" value="context._thread"/>
		</location>

		<eventHandler eventName="os:context_switch">
			<stateChange>
				<stateAttribute type="location" value="core"/>
				<stateValue type="eventField" value="next" forcedType="string"/>
			</stateChange>
		</eventHandler>

		<eventHandler eventName="*__in">
			<stateChange>
				<stateAttribute type="location" value="thread"/>
				<stateValue type="eventName" stack="push"/>
			</stateChange>
		</eventHandler>

		<eventHandler eventName="*_ENTER">
			<stateChange>
				<stateAttribute type="location" value="thread"/>
				<stateValue type="eventName" stack="push"/>
			</stateChange>
		</eventHandler>

		<eventHandler eventName="*__out">
			<stateChange>
				<stateAttribute type="location" value="thread"/>
				<stateValue type="null" stack="pop"/>
			</stateChange>
		</eventHandler>

		<eventHandler eventName="*_EXIT">
			<stateChange>
				<stateAttribute type="location" value="thread"/>
				<stateValue type="null" stack="pop"/>
			</stateChange>
		</eventHandler>
	</stateProvider>
</tmfxml>
