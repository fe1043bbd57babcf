# SPDX-License-Identifier: MIT
#
# awk -f reference-page.awk -v page=NAME -v version=VERSION HEADER...
#
# Write the manual page of a function, a macro or a library, from the kernel-doc comments of the headers.
# A library's page lists what its header documents.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return (text ~ /^[.']/ ? "\\&" : "") text
}

# Parameters become italic, and functions bold.
function marked(text,   done, word) {
	text = escaped(text)
	while (match(text, /(^|[ (])@[a-z_]+|[A-Za-z_]+\(\)/)) {
		word = substr(text, RSTART, RLENGTH)
		done = done substr(text, 1, RSTART - 1) (sub(/@/, "\\fI", word) ? "" : "\\fB") word "\\fP"
		text = substr(text, RSTART + RLENGTH)
	}
	return done text
}

function add(text) {
	part[section] = part[section] text "\n"
}

function add_line(line) {
	if (section == "PARAMETERS" && match(line, /^@[a-z_.]+: /)) {
		add(".TP\n.I " substr(line, 2, RLENGTH - 3))
		line = substr(line, RLENGTH + 1)
	} else if (sub(/^Return: /, "", line)) {
		section = "RETURN VALUE"
	} else if (line == "") {
		section = "DESCRIPTION"
		needs_paragraph = part[section] != ""
		return
	}
	if (needs_paragraph && section == "DESCRIPTION")
		add(".PP")
	needs_paragraph = 0
	if (line ~ /^\t/) {
		gsub(/\t/, "    ", line)
		add(".nf\n" escaped(line) "\n.fi")
		return
	}
	sub(/^ +/, "", line)
	add(marked(line))
}

function put(title) {
	if (part[title] != "")
		printf ".SH %s\n%s", title, part[title]
}

FNR == 1 {
	library = ""
	include = FILENAME
	sub(/.*include\//, "", include)
}

$0 == "/**" {
	getline
	is_library = sub(/^ \* DOC: /, " * ")
	name = $2
	sub(/\(\)$/, "", name)
	summary = substr($0, index($0, " - ") + 3)
	if (is_library)
		library = name
	if (!is_library && (library == page || (library == "" && page ~ /^libdsutrace(-read)?$/)))
		part["FUNCTIONS"] = part["FUNCTIONS"] ".TP\n.BR " name " (3)\n" marked(summary) "\n"
	if (name != page)
		next

	part["NAME"] = escaped(page " - " summary) "\n"
	section = "PARAMETERS"
	while ((getline) > 0 && $0 != " */") {
		sub(/^ \* ?/, "")
		add_line($0)
	}
	while (!is_library && declaration !~ /\)/ && (getline) > 0)
		declaration = declaration " " $0
	gsub(/[ \t]+/, " ", declaration)
	sub(/^ (DSU_MUST_CHECK |#define )?/, "", declaration)
	sub(/ ?\\$/, "", declaration)

	# The errors' header belongs to two libraries.
	owner = library != "" ? library : "libdsutrace"
	section = "SYNOPSIS"
	add(".B #include <" include ">")
	if (!is_library)
		add(".PP\n\\fB" escaped(declaration) "\\fP")
	add(".PP\nBuild with \\fBpkg\\-config \\-\\-cflags \\-\\-libs " escaped(substr(owner, 4)) "\\fP.")
	part["SEE ALSO"] = is_library ? ".BR dsutrace (1)\n" : ".BR " escaped(owner) " (3)\n"
}

END {
	if (part["NAME"] == "") {
		print "reference-page: no header documents " page >"/dev/stderr"
		exit 1
	}
	printf ".TH %s 3 \"\" \"dsutrace %s\"\n.ad l\n.nh\n", toupper(escaped(page)), version
	count = split("NAME,SYNOPSIS,PARAMETERS,DESCRIPTION,RETURN VALUE,FUNCTIONS,SEE ALSO", titles, ",")
	for (i = 1; i <= count; i++)
		put(titles[i])
}
