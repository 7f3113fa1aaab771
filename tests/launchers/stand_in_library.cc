// Stands in for Slurm's libpmi, or with CRAY defined for Cray's libpmi2. Its store is files in the
// current folder, and its rank and size are $STAND_IN_RANK and $STAND_IN_SIZE.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

bool is_started = false;

int own_rank() { return atoi(getenv("STAND_IN_RANK")); }
int job_size() { return atoi(getenv("STAND_IN_SIZE")); }

int give(int* place, int value) {
  *place = value;
  return 0;
}

int put(const std::string& key, const char* value) {
  return !(std::ofstream("pmi-" + key) << value << std::flush);
}

int get(const std::string& key, char* value, int room) {
  return !std::ifstream("pmi-" + key).get(value, room);
}

int fence() {
  static int fences = 0;
  const std::string name = "fence-" + std::to_string(++fences) + "-";
  put(name + std::to_string(own_rank()), "here");
  for (int rank = 0; rank < job_size(); ++rank) {
    for (char word[8]; get(name + std::to_string(rank), word, sizeof word) != 0;) usleep(2000);
  }
  return 0;
}

int name_job(char* name, int room) { return snprintf(name, room, "job") < 0; }

int finalize() {
  is_started = false;
  return put("left-" + std::to_string(own_rank()), "yes");
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
#ifdef CRAY
int PMI2_Init(int* /*spawned*/, int* size, int* rank, int* /*application*/) {
  is_started = true;
  return give(size, job_size()) + give(rank, own_rank());
}
int PMI2_Initialized() { return is_started; }
int PMI2_Job_GetId(char* name, int room) { return name_job(name, room); }
int PMI2_KVS_Put(const char* key, const char* value) { return put(key, value); }
int PMI2_KVS_Fence() { return fence(); }
int PMI2_KVS_Get(const char* /*job*/, int /*owner*/, const char* key, char* value, int room,
                 int* /*size*/) {
  return get(key, value, room);
}
int PMI2_Finalize() { return finalize(); }
#else
int slurm_pmi_finalize() { return finalize(); }
int PMI_Init(int* spawned) {
  is_started = true;
  return give(spawned, 0);
}
int PMI_Initialized(int* answer) { return give(answer, is_started); }
int PMI_Get_rank(int* rank) { return give(rank, own_rank()); }
int PMI_Get_size(int* size) { return give(size, job_size()); }
int PMI_KVS_Get_value_length_max(int* length) { return give(length, 1024); }
int PMI_KVS_Get_my_name(char* name, int room) { return name_job(name, room); }
int PMI_KVS_Put(const char* /*job*/, const char* key, const char* value) { return put(key, value); }
int PMI_KVS_Commit(const char* /*job*/) { return 0; }
int PMI_Barrier() { return fence(); }
int PMI_KVS_Get(const char* /*job*/, const char* key, char* value, int room) {
  return get(key, value, room);
}
int PMI_Finalize() { return slurm_pmi_finalize(); }
#endif
}
#pragma GCC visibility pop
