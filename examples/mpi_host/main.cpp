// Runs matmul_all_reduce from C++, on all ranks: mpiexec -n 2 mpi_host PATH/TO/examples
#include <iostream>
#include <vector>

#include <tilestitch/mpi.h>
#include <tilestitch/tilestitch.h>

static void multiply(const std::filesystem::path& examples) {
  ts::DeviceOptions device_options;
  device_options.group = ts::mpi_group(MPI_COMM_WORLD);
  const ts::Device device("cpu", device_options);
  ts::LoadOptions options;
  options.include = {examples / "matmul"};
  const ts::Program program = device.load(examples / "matmul_all_reduce", options);

  const std::vector<float> values(256 * 256, static_cast<float>(device.rank() + 1));
  const ts::Array matrix(values.data(), {256, 256});
  const ts::Results results = program({{"a", matrix}, {"b", matrix}});
  if (device.rank() == 0)
    std::cout << results.at("c").data<float>()[0] << " from " << device.ranks() << " ranks\n";
}

int main(int count, char** words) {
  int provided = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &provided);  // Needed only across hosts.
  int status = 0;
  try {
    multiply(count > 1 ? words[1] : "examples");
  } catch (const ts::Error& error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
