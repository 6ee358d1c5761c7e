// Instructions that gather, scatter, join, sort or generate elements.
#pragma once

#include <pto/cpu/gather.hpp>
#include <pto/cpu/generate.hpp>
#include <pto/cpu/indexed.hpp>
#include <pto/cpu/join.hpp>
#include <pto/cpu/sort.hpp>
