#include <pto/cpu/table/gather.inc>
#include <pto/cpu/table/indexed.inc>
#include <pto/cpu/table/join.inc>
#include <pto/cpu/table/sort.inc>
#include <pto/cpu/table/generate.inc>
