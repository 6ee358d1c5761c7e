// Every row, in the order of the reference page.
#include <pto/cpu/table/elementwise.inc>
#include <pto/cpu/table/reductions.inc>
#include <pto/cpu/table/conversions.inc>
#include <pto/cpu/table/global.inc>
#include <pto/cpu/table/layouts.inc>
#include <pto/cpu/table/moves.inc>
#include <pto/cpu/table/cube.inc>
#include <pto/cpu/table/reorder.inc>
#include <pto/cpu/table/cores.inc>
#include <pto/cpu/table/print.inc>
#include <pto/cpu/table/ranks.inc>
