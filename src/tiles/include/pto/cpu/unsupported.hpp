// Instructions that have no CPU version yet. Naming one stops the compile with a message that says so.
#pragma once

#define TILESTITCH_PRAGMA(text) _Pragma(#text)
#define TILESTITCH_ERROR(message) TILESTITCH_PRAGMA(GCC error #message)
#define TILESTITCH_LACKS(name) TILESTITCH_ERROR(name is not supported on the CPU device of tilestitch) name

#define TBROADCAST TILESTITCH_LACKS(TBROADCAST)
#define TGET_ASYNC TILESTITCH_LACKS(TGET_ASYNC)
#define TPUT_ASYNC TILESTITCH_LACKS(TPUT_ASYNC)
#define TREDUCE TILESTITCH_LACKS(TREDUCE)
