#pragma once

#include <fmt/core.h>

namespace hw::test {

/// nvidia-smi's default table, of one GPU of 40 GiB on which one process holds all that is used.
inline std::string gpuTable(int minute, int usedMebibytes) {
    return fmt::format("Tue Mar  3 {0:02}:{1:02}:00 2026\n"
                       "+------------------------------------------------------------------+\n"
                       "| NVIDIA-SMI 570.86.15   Driver Version: 570.86.15  CUDA Version: 12.8 |\n"
                       "|   0  NVIDIA A100-SXM4-40GB  On  |   00000000:07:00.0 Off |     0 |\n"
                       "| N/A   41C    P0    212W /  400W |   {2}MiB /  40960MiB |  97%  Default |\n"
                       "| Processes:                                                       |\n"
                       "|    0   N/A  N/A     48213      C   /opt/bin/python       {2}MiB |\n",
                       minute / 60, minute % 60, usedMebibytes);
}

} // namespace hw::test
