"""The C library, through ctypes, with manifests in folders and in compile databases."""

import ctypes as c
import json
import mmap
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from folders import write
from manifests import ARGUMENTS, HEADER, SOURCE, VALUE, Project, compile_object

from tilestitch import PREFIX

INVALID_INPUT, INVALID_OPTION, COMPILATION, LINKING, FAILURE = 176001, 176002, 176003, 176004, 576000
JIT = "op_impl/ai_core/tbe/kernel/jit/ascend910b"
NO_ARGUMENTS = {"argsCount": 0, "argsAddr": None, "argsBytes": None}
STRINGS = c.POINTER(c.c_char_p)
LONGER = "-DTILESTITCH_ACLRTC_OUTPUT_KERNEL_ENTRY"


class Request(c.Structure):
    _fields_ = (
        ("resourceId", c.c_char_p),
        ("kernelEntry", c.c_char_p),
        ("argsCount", c.c_uint64),
        ("argsAddr", c.POINTER(c.c_char_p)),
        ("argsBytes", c.POINTER(c.c_uint64)),
        ("options", c.POINTER(c.c_char_p)),
        ("optionCount", c.c_uint64),
        ("skOptions", c.POINTER(c.c_char_p)),
        ("skOptionCount", c.c_uint64),
        ("reserved", c.c_uint8 * 256),
    )


class LongerRequest(c.Structure):
    _fields_ = (*Request._fields_[:2], ("outputKernelEntry", c.c_char_p), *Request._fields_[2:])


either_layout = pytest.mark.parametrize("layout", [Request, LongerRequest], ids=["328 bytes", "336 bytes"])


def strings(*items):
    return (c.c_char_p * len(items))(*items)


def sizes(*items):
    return (c.c_uint64 * len(items))(*items)


def call(out, layout=Request, **changes):
    fields = {"resourceId": b"demo", "kernelEntry": b"scale", "argsCount": 4, "argsBytes": sizes(0, 0, 0, 1)}
    request = layout(**fields | {"argsAddr": strings(None, None, *ARGUMENTS.values())} | changes)
    library = c.CDLL(str(PREFIX / "lib/libtilestitch_aclrtc.so"))
    return library.aclrtcKernelSpecialization(c.byref(request), bytes(out))


@pytest.fixture
def registered(project, monkeypatch):
    monkeypatch.setenv("TILESTITCH_RESOURCE_PATH", f"{project.root}/absent:{project.folder}")
    write(project.folder / "broken.json", "{")
    project.save()
    return project


@pytest.fixture
def renamable(registered: Project) -> Project:
    """Its ELF has the kernel's three entries and a super kernel's, each with its section of metadata."""
    marked = """
        #define ENTRY(name) extern "C" void name() {} \\
          [[gnu::used, gnu::section(".ascend.meta." #name)]] static const int meta_of_##name = 1;
        ENTRY(scale) ENTRY(scale_mix_aic) ENTRY(scale_mix_aiv) ENTRY(scale_sk)"""
    write(registered.source, f"{SOURCE}#ifdef MARKED{marked}\n#endif\n")
    registered.command["cmd"].insert(1, "-DMARKED")
    registered.kernel["objects"].append(compile_object("fused", "sk"))
    registered.tool("llvm-objcopy", 'exec objcopy "$@"')
    registered.save()
    return registered


def entries(name: str) -> set[str]:
    functions = {name, f"{name}_mix_aic", f"{name}_mix_aiv", "scale_sk"}
    return functions | {f".ascend.meta.{function}" for function in functions}


def names_in(elf: Path) -> set[str]:
    """Of the entries, and of their metadata."""
    symbols = subprocess.check_output(["nm", elf], text=True)
    sections = subprocess.check_output(["readelf", "--sections", "--wide", elf], text=True)
    names = {*re.findall(r" T (\S+)", symbols), *re.findall(r"\.ascend\.meta\.\S+", sections)}
    return names - {"vec", "fused"}


def test_a_c_program_uses_the_header(registered):
    source = """
        #include <tilestitch/aclrtc.h>
        int main(int count, char** words) {
          int shape = 300;
          char gain = 7;
          const void* addresses[] = {0, 0, &shape, &gain};
          uint64_t sizes[] = {0, 0, sizeof shape, sizeof gain};
          aclrtcKernelSpecRequest request = {"demo", "scale", 4, addresses, sizes};
          return aclrtcKernelSpecialization(&request, words[count - 1]) != ACLRTC_SUCCESS;
        }"""
    host = registered.root / "host"
    linking = [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-ltilestitch_aclrtc", "-o", host]
    subprocess.run(
        ["gcc", "-std=c99", f"-I{PREFIX}/include", "-xc", "-", *linking], input=source, text=True, check=True
    )
    subprocess.run([host, registered.out.name], cwd=registered.root, check=True)
    assert registered.value() == VALUE


@either_layout
@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"resourceId": None}, INVALID_INPUT),
        ({"kernelEntry": b""}, INVALID_INPUT),
        ({"reserved": (c.c_uint8 * 256)(1)}, INVALID_INPUT),
        ({"reserved": (c.c_uint8 * 256)(*[0] * 247, 1)}, INVALID_INPUT),
        ({"optionCount": 1}, INVALID_INPUT),
        ({"options": strings(b"-g"), "optionCount": 1, "skOptionCount": 2**64 - 1}, INVALID_INPUT),
        ({"argsCount": 3}, INVALID_INPUT),
        ({"argsCount": 0}, INVALID_INPUT),
        ({"argsAddr": None}, INVALID_INPUT),
        (NO_ARGUMENTS, INVALID_INPUT),
        (NO_ARGUMENTS | {"resourceId": b"unknown"}, FAILURE),
        (NO_ARGUMENTS | {"options": strings(b"-ox"), "optionCount": 1}, INVALID_OPTION),
        (NO_ARGUMENTS | {"skOptions": strings(b"-ox"), "skOptionCount": 1}, INVALID_OPTION),
        ({"argsAddr": c.cast(4, STRINGS)}, INVALID_INPUT),
        ({"argsBytes": c.cast(4, c.POINTER(c.c_uint64))}, INVALID_INPUT),
        ({"options": c.cast(1 << 62, STRINGS), "optionCount": 1}, INVALID_INPUT),
        ({"skOptions": c.cast(1, STRINGS), "skOptionCount": 1}, INVALID_INPUT),
        ({"argsBytes": None}, INVALID_INPUT),
        ({"argsBytes": sizes(0, 0, 3, 1)}, INVALID_INPUT),
        ({"options": strings(None), "optionCount": 1}, INVALID_OPTION),
        ({"options": strings(b"-ox"), "optionCount": 1, "resourceId": b"unknown"}, INVALID_OPTION),
        ({"skOptions": strings(*[b"--enable-super-kernel"] * 2), "skOptionCount": 2}, INVALID_OPTION),
        ({"resourceId": b"unknown"}, FAILURE),
        ({"kernelEntry": b"unknown"}, FAILURE),
        ({"options": strings(b"-DEXTRA=oops"), "optionCount": 1}, COMPILATION),
    ],
)
def test_each_failure_has_its_code(registered, capfd, layout, changes, code):
    assert call(registered.out, layout, **changes) == code
    assert capfd.readouterr().err.startswith("aclrtcKernelSpecialization: ")
    assert not registered.out.exists()


def test_the_last_reserved_byte_of_the_shorter_layout_is_checked(registered: Project) -> None:
    assert call(registered.out, reserved=(c.c_uint8 * 256)(*[0] * 255, 1)) == INVALID_INPUT


@pytest.mark.parametrize(
    ("flags", "size", "name"),
    [
        ([], 328, "scale"),
        ([LONGER], 336, "scale"),
        ([LONGER, '-DRENAME="small"'], 336, "small"),
    ],
)
def test_a_c_request_of_either_layout_may_end_where_memory_does(
    renamable: Project, flags: list[str], size: int, name: str
) -> None:
    host = renamable.root / "host"
    source = Path(__file__).parent / "programs/aclrtc_caller.c"
    subprocess.run(["gcc", f"-I{PREFIX}/include", *flags, source, "-ldl", "-o", host], check=True)
    words = [host, PREFIX / "lib/libtilestitch_aclrtc.so", renamable.out]
    assert subprocess.check_output(words, text=True) == f"{size} bytes\n"
    assert names_in(renamable.out) == entries(name)
    assert renamable.value("vec") == VALUE + 200000
    assert renamable.value("fused") == VALUE + 300000


@either_layout
@pytest.mark.parametrize(
    "changes",
    [
        {"argsCount": 5000},
        {"argsCount": 2**64 - 1},
        {"options": c.cast(8, STRINGS), "skOptions": c.cast(8, STRINGS)},
    ],
    ids=["many arguments", "no limit", "empty lists that lead nowhere"],
)
def test_odd_counts_and_pointers_do_not_hide_the_layout(
    registered: Project, layout: type, changes: dict[str, object]
) -> None:
    assert call(registered.out, layout, **changes) == 0
    assert registered.value() == VALUE


def test_a_request_that_fits_both_layouts_is_refused(
    registered: Project, capfd: pytest.CaptureFixture[str]
) -> None:
    memory = mmap.mmap(-1, 1)
    address = c.addressof(c.c_char.from_buffer(memory))
    assert call(registered.out, argsCount=address) == INVALID_INPUT
    assert call(registered.out, LongerRequest, argsCount=address, outputKernelEntry=b"small") == INVALID_INPUT
    assert capfd.readouterr().err.count("the request's layout cannot be told") == 2


def test_each_output_name_has_its_own_result(renamable: Project) -> None:
    for given in (b"small", None, b"v1.2=$x", b"", b"scale", b"small"):
        assert call(renamable.out, LongerRequest, outputKernelEntry=given) == 0
        assert names_in(renamable.out) == entries((given or b"scale").decode())
    assert renamable.started().count("llvm-objcopy") == 2


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        (b"a,b", INVALID_INPUT, "outputKernelEntry 'a,b' is refused: it holds a comma"),
        (b"a\tb", INVALID_INPUT, "control character"),
        (b"a_mix_aic", INVALID_INPUT, "leave that ending out"),
        (b"amix_aiv", INVALID_INPUT, "leave that ending out"),
        (b"a" * (2**20 + 1), INVALID_INPUT, "over the limit"),
        (4, INVALID_INPUT, "outputKernelEntry is 0x4, which is not an address"),
        (b"small", COMPILATION, "has no function scale, scale_mix_aic or scale_mix_aiv"),
    ],
    ids=["comma", "control", "cube", "vector", "long", "no address", "no function"],
)
def test_a_rename_that_cannot_be_done_is_named(
    registered: Project, capfd: pytest.CaptureFixture[str], name: bytes | int, code: int, message: str
) -> None:
    registered.tool("llvm-objcopy", 'exec objcopy "$@"')
    assert call(registered.out, LongerRequest, outputKernelEntry=name) == code
    assert message in capfd.readouterr().err
    assert not registered.out.exists()


def test_an_edited_manifest_is_read_again(registered):
    registered.kernel["objects"].append(compile_object("fused", "sk"))
    registered.save()
    assert (
        call(registered.out, skOptions=strings(b"--enable-super-kernel", b"-DEXTRA=1"), skOptionCount=2) == 0
    )
    assert registered.value("fused") == VALUE + 100000
    registered.kernel["link_options"].append("--no-such-flag")
    registered.save()
    assert call(registered.out) == LINKING


def test_threads_share_one_compile(registered):
    outs = [registered.root / f"{index}.elf" for index in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, outs)) == [0] * 4
    assert registered.started() == ["bisheng", "ld.lld"]
    assert {registered.value(out=out) for out in outs} == {VALUE}


def pack(project, library, extra, magic=0x41435253, header="res/inc/baked.h"):
    def text(value):
        return f"{{{json.dumps(value)}, {len(value)}}}"

    files = {header: HEADER, "res/k.cpp": f"#define EXTRA {extra}\n{SOURCE}"}
    rows = ", ".join(
        f"{{{text(Path(path).name)}, {text(path)}, {text(body)}}}" for path, body in files.items()
    )
    source = f"""
        typedef struct {{ const void* data; unsigned long size; }} Span;
        static Span files[][3] = {{{rows}}};
        static Span manifest[] = {{{text(json.dumps(project.top))}, {{files, 2}}}};
        typedef struct {{ unsigned header[4]; Span lists[2]; }} Bundle;
        static Bundle all = {{{{{magic}, 1, 48}}, {{{{manifest, 1}}}}}};
        void* AscendcGetCompileResourceBundle(void) {{ return &all; }}"""
    library.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True
    )


def test_databases_are_found_in_canns_order(project, monkeypatch):
    def extra():
        assert call(project.out) == 0
        return project.value() // 100000

    operators, custom = project.root / "opp", project.root / "custom"
    monkeypatch.setenv("ASCEND_OPP_PATH", str(operators))
    assert call(project.out) == FAILURE
    pack(project, operators / "built-in" / JIT / "libops_compile_database.so", 1)
    assert extra() == 1

    pack(project, operators / "vendors/acme" / JIT / "libacme_compile_database.so", 2)
    write(operators / "vendors/config.ini", "load_priority=other,acme\r\n")
    assert extra() == 2

    write(custom / JIT / "liba_compile_database.so", "not a library")
    pack(project, custom / JIT / "libb_compile_database.so", 8, magic=1)
    pack(project, custom / JIT / "libc_compile_database.so", 9, header="../baked.h")
    project.top["source_file"] = "extra.h"
    project.flags.append("-include${source_file_path}/extra.h")
    write(custom / JIT.replace("jit/", "") / "deep/extra.h", "#define FROM_SOURCE 3")
    pack(project, custom / JIT / "libd_compile_database.so", "FROM_SOURCE")
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(custom))
    assert extra() == 3

    pack(project, custom / JIT / "libd_compile_database.so", 4)
    assert extra() == 4
