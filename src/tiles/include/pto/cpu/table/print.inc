TILESTITCH_FAMILY("Printing")

TILESTITCH_ROW(TPRINT, .pipe = PIPE_S, .forms = "[<PrintFormat>](src)\n[<PrintFormat>](src, tmp_global)",
  .result = "Prints the valid region of a tile, or a GlobalTensor", .types = {kEveryType, kEveryType},
  .notes = "It is no access and no barrier, and leaves tmp_global alone. Only the CPU device and the emulator "
           "print: see [Debugging](../debugging.md#printing-on-an-npu).")
