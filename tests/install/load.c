// load LIBRARY: calls the function `run` of a library that it loads privately, and then unloads it.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  void (*run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;
  if (!run) {
    fprintf(stderr, "load: %s\n", argc == 2 ? dlerror() : "name one library");
    return 1;
  }
  run();
  return dlclose(library);
}
