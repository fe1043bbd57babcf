# SPDX-License-Identifier: MIT
"""record -f finds and shows functions as people write them, also from separate debug files."""
import re

import pytest

CXX = """#include <string>
#include <vector>
std::string caption() { return "x"; }
template <class T> T twice(T x) { return x + x; }
template <class A, class B> std::string join(A, B) { return "y"; }
namespace { int hidden(int n) { return n; } }
template <class T> struct Box {
    template <class U> bool operator<(U) const { return true; }
    template <class U> Box &operator<<(U) { return *this; }
    std::string label() { return "z"; }
    Box *operator->() { return this; }
    int each() const { return [](int n) { return n; }(1); }
};
int main() {
    Box<std::vector<int>> box;
    std::vector<std::string> texts;
    texts.push_back(caption());
    join(1, 'a'), twice(1), twice(2), twice(1.0), hidden(box < 1), (box << 1)->each(), box.label();
}"""
# The symbols are those of rustc 1.63, in its two manglings.
RUST = {
    "mill::grind": ("_ZN4mill5grind17h4a0376f3e39e7a19E", "_RNvCs2eDaZ17nTFB_4mill5grind"),
    "mill::twice": ("_ZN4mill5twice17h432b119d0144b1e4E", "_RINvCs2eDaZ17nTFB_4mill5twicehEB2_"),
    "mill::main::{closure}": ("_ZN4mill4main28_$u7b$$u7b$closure$u7d$$u7d$17h421f991dd8e48dacE",
                              "_RNCNvCs2eDaZ17nTFB_4mill4main0B3_"),
    "mill::Wheel::turn": ("_ZN4mill14Wheel$LT$T$GT$4turn17he1ce9776d76af281E",
                          "_RNvMCs2eDaZ17nTFB_4millINtB2_5WheelhE4turnB2_"),
    "mill::Wheel::fmt": ("_ZN59_$LT$mill..Wheel$LT$T$GT$$u20$as$u20$core..fmt..Display$GT$3fmt17hf7b3c023e582656cE",
                         "_RNvXs_Cs2eDaZ17nTFB_4millINtB4_5WheelhENtNtCs6IL9ONYDOZW_4core3fmt7Display3fmtB4_"),
    "mill::Stone::drop": ("_ZN4mill5parts63_$LT$impl$u20$core..ops..drop..Drop$u20$for$u20$mill..Stone$GT$4drop"
                          "17h409c1b68a1e91b5eE",
                          "_RNvXs_NtCs2eDaZ17nTFB_4mill5partsNtB6_5StoneNtNtNtCs6IL9ONYDOZW_4core3ops4drop4Drop4drop"),
}


def program_with_symbols(host, work, symbols):
    """It calls a function of each symbol once."""
    functions = "".join(f'static void f{i}(void) __asm__("{symbol}"); static void f{i}(void) {{}}\n'
                        for i, symbol in enumerate(symbols))
    calls = "".join(f"f{i}();" for i in range(len(symbols)))
    (work / "main.c").write_text(f"{functions}int main(void) {{ {calls} }}")
    host.run("cc", "-o", work / "main", work / "main.c")
    return work / "main"


def test_cxx(intercept, host, work):
    (work / "main.cc").write_text(CXX)
    host.run("c++", "-o", work / "main", work / "main.cc")
    run = intercept("-f caption,twice,join,hidden,Box::*,std::vector::push_back", work / "main")
    assert run.calls == {"caption": 1, "twice": 3, "join": 1, "hidden": 1, "std::vector::push_back": 1,
                         "Box::operator<": 1, "Box::operator<<": 1, "Box::operator->": 1, "Box::each": 1,
                         "Box::label": 1, "Box::each::{lambda#1}::operator()": 1}
    run = intercept("-f 'twice<*>' -f 'join<int,char>' -f 'caption[abi:cxx11]' -f '*::hidden' "
                    "-f 'Box<std::vector<int, std::allocator<int>>>::label'", work / "main")
    assert run.calls == {"twice<int>": 2, "twice<double>": 1, "join<int, char>": 1, "caption": 1,
                         "(anonymous namespace)::hidden": 1,
                         "Box<std::vector<int, std::allocator<int> > >::label[abi:cxx11]": 1}
    assert intercept("-f _Z5twiceIdET_S0_", work / "main").calls == {"twice<double>": 1}


def test_rust_in_both_manglings(intercept, host, work):
    symbols = [symbol for pair in RUST.values() for symbol in pair]
    program = program_with_symbols(host, work, symbols + [symbol + ".llvm.1234" for symbol in RUST["mill::grind"]])
    assert intercept("-f 'mill::*'", program).calls == {**dict.fromkeys(RUST, 2), "mill::grind": 4}
    assert intercept("-f 'mill::twice::<u8>' -f '<mill::Wheel<T> as *Display>::fmt'", program).calls == {
        "mill::twice::<u8>": 1, "<mill::Wheel<T> as core::fmt::Display>::fmt": 1}


def test_the_compilers_copies_of_a_function_have_its_name(intercept, host, work):
    symbols = "grind", "grind.constprop.0.isra.0", "grind.lto_priv.1", "grind.part.0"
    program = program_with_symbols(host, work, symbols)
    assert intercept("-f 'grind*'", program).calls == {"grind": 3, "grind.part.0": 1}


def split(host, work, name, *flags, more=""):
    """Gives a stripped program and its debug file."""
    program, debug = work / name, work / f"{name}.debug"
    (work / "main.c").write_text(more + "static int grind(int n) { return n; } int main(void) { return grind(0); }")
    host.run("cc", "-o", program, work / "main.c", *flags)
    host.run("objcopy", "--only-keep-debug", program, debug)
    host.run("strip", program)
    return program, debug


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_to_a_file_of_the_same_build(intercept, host, work, build_id):
    program, debug = split(host, work, "mill", f"-Wl,--build-id={build_id}")
    host.run("objcopy", f"--add-gnu-debuglink={debug}", program)
    assert intercept("-f grind", program).calls == {"grind": 1}
    (work / ".debug").mkdir()
    debug = debug.rename(work / ".debug" / debug.name)
    (work / "bin").mkdir()
    (work / "bin/link").symlink_to(program)
    assert intercept("-f grind", work / "bin/link").calls == {"grind": 1}
    split(host, work, "other", f"-Wl,--build-id={build_id}", more="void earlier(void) {}")[1].rename(debug)
    said = host.dsutrace("record", "-f", "grind", "-o", work / "stale", "--", program, status=1).err
    assert f"{debug}: that debug file is of another build" in said and "no function matches 'grind'" in said


def test_a_debug_file_is_found_by_the_build_id(intercept, host, work, monkeypatch):
    program, debug = split(host, work, "mill", "-Wl,--build-id")
    build_id, = re.findall(r"Build ID: (\w+)", host.run("readelf", "-n", program).out)
    (work / "root/.build-id" / build_id[:2]).mkdir(parents=True)
    debug.rename(work / "root/.build-id" / build_id[:2] / f"{build_id[2:]}.debug")
    said = host.dsutrace("record", "-f", "grind", "-o", work / "without", "--", program, status=1).err
    assert "without its debug file" in said
    monkeypatch.setenv("DSU_DEBUG_PATH", f"{work}/absent:{work}/root")
    assert intercept("-f grind", program).calls == {"grind": 1}


def test_the_c_librarys_debug_file_counts_only_where_it_is_named(intercept, host, work):
    program = program_with_symbols(host, work, ["__libc_start_call_main"])
    assert intercept("-f __libc_start_call_main", program).outline() == "__libc_start_call_main( )"
    assert intercept("-f __libc_start_call_main@libc.so.6,main", program).outline() == "__libc_start_call_main( main( )"
