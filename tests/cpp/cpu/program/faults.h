#pragma once

enum Fault { kNone, kEndless, kThrows, kWildStore, kWildLoad, kEndlessProgram, kProgramCrashes };
