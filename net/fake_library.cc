// Stands in for the shared build of the library, in the loader's tests.
#include "net/loader.h"

extern "C" NABE_PLUGIN_EXPORT void fake_own_folders(std::vector<std::string>* folders) {
  *folders = nabe::net::own_folders();
}
