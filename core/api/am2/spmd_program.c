// For spmd_test.sh: prints its place and its arguments, then does what the first one says.
#include <amudp_spmd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void on_job_exit(int status) { dprintf(STDOUT_FILENO, "callback %d\n", status); }

int main(int argc, char** argv) {
  eb_t bundle;
  ep_t ep;
  if (AMX_SPMDStartup(&argc, &argv, 0, NULL, &bundle, &ep) != AM_OK) return 2;
  const char* action = argc > 1 ? argv[1] : "";
  printf("%d of %d: %d %s\n", AMX_SPMDMyProc(), AMX_SPMDNumProcs(), argc, action);
  fflush(stdout);
  const int exits = strcmp(action, "exit") == 0;
  const int strays = strcmp(action, "stray") == 0;
  if (exits) AMX_SPMDSetExitCallback(on_job_exit);
  AMX_SPMDBarrier();
  if (AMX_SPMDMyProc() == 0 && exits) AMX_SPMDExit(7);
  if (AMX_SPMDMyProc() == 0 && strays) AM_Request0(ep, 1, 42);
  if (!exits && !strays) return AM_Terminate();
  for (;;) {
    AM_SetEventMask(bundle, AM_NOTEMPTY);
    AM_WaitSema(bundle);
    AM_Poll(bundle);
  }
}
