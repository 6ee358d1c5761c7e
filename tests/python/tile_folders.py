"""Program folders whose kernels use the tile instructions."""

from folders import make_folder


def make_tile_folder(folder, program, **kernels):
    make_folder(folder, program, **kernels)
    (folder / "common.h").write_text("#ifdef __CPU_SIM\n#include <pto/pto-inst.hpp>\n#endif\n")
    return folder
