/* Two kinds of plugin: a network, and a way to join a foreign launcher's job. device_plugin.h has
 * the third. Each exports a constant table, whose first field is the version that it was built for.
 * Nabe makes one call at a time on an object, but from any of its threads. */
#ifndef NABE_PLUGIN_H
#define NABE_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define NABE_PLUGIN_VERSION 2
#define NABE_PLUGIN_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  NABE_PLUGIN_OK,
  NABE_PLUGIN_AGAIN, /* nothing was done: poll, then ask again */
  NABE_PLUGIN_FAILED /* the error says why */
} nabe_plugin_status;

/* A sentence for the user, without a prefix or a newline. */
typedef struct {
  char text[512];
} nabe_plugin_error;

/* ---- A network: reliable packets in any order, and reads and writes of exposed memory. ---- */

#define NABE_NET_MAX_ADDRESS 512
#define NABE_NET_CPU_WORDS 16
#define NABE_NET_NO_PEER UINT64_MAX

typedef struct nabe_net nabe_net;
typedef struct nabe_net_window nabe_net_window;

/* With an offset, lets a peer name a byte of a window. Nabe carries it as it is. */
typedef struct {
  uint64_t key;
  uint64_t origin;
} nabe_net_key;

/* Called only from poll(). They do not call the plugin. */
typedef struct {
  void* owner;
  /* Anything may arrive here: Nabe checks it. Valid until the call returns; not aligned. */
  void (*received)(void* owner, const void* packet, size_t size);
  /* A write is visible in the target's memory, or a read in ours. */
  void (*completed)(void* owner, void* cookie);
  /* Something that was accepted cannot be done. `peer` may be NABE_NET_NO_PEER. */
  void (*failed)(void* owner, uint64_t peer, const char* why);
} nabe_net_events;

/* CPU n is bit n % 64 of word n / 64. */
typedef struct {
  uint64_t words[NABE_NET_CPU_WORDS];
} nabe_net_cpus;

typedef struct {
  const char* provider; /* as survey() named it */
  uint32_t peers;       /* the most that add_peer() will be given */
  int loopback_only;    /* the job is on one host: listen nowhere else */
  size_t packet_size;   /* the largest packet that Nabe would like to send */
  nabe_net_events events;
  /* For a provider that runs over TCP: the numeric address at which the other ranks reach this
   * one. Null means 127.0.0.1. */
  const char* ip;
  /* Every TCP or UDP port that is listened on lies in this range, unless both are zero. */
  uint16_t first_port, last_port;
  /* For sharing out the host's cards: where each of its ranks may run, and which of them this is.
   * `host_ranks` may be zero. */
  const nabe_net_cpus* host_cpus;
  uint32_t host_ranks, host_index;
} nabe_net_options;

typedef struct {
  size_t packet_size; /* the largest that send() takes: at least 256 */
  size_t address_size;
  unsigned char address[NABE_NET_MAX_ADDRESS];
  char address_text[128];
  char ip[48];   /* the numeric IP address that it listens on, or empty */
  int wait_fd;   /* readable when poll() has work, or -1 */
  char card[64]; /* the network card that it uses, such as "mlx5_0"; empty over plain TCP */
} nabe_net_info;

/* How fast a kind of provider is, for choosing among plugins. */
typedef enum {
  NABE_NET_SOFTWARE, /* through the kernel's sockets */
  NABE_NET_RDMA,     /* on a card, through a general layer */
  NABE_NET_TUNED     /* on a card, through the path that its makers tune */
} nabe_net_grade;

/* `passed_over` is null for a usable provider, else the reason. */
typedef void (*nabe_net_surveyor)(void* owner, const char* provider, const char* passed_over);

typedef struct {
  uint32_t version;
  /* Reports each provider once; the usable ones come fastest first. */
  nabe_plugin_status (*survey)(int loopback_only, nabe_net_surveyor report, void* owner,
                               nabe_plugin_error* error);
  /* After a failure it has kept nothing, and may be called again. So it may after close(). */
  nabe_plugin_status (*open)(const nabe_net_options* options, nabe_net** net, nabe_net_info* info,
                             nabe_plugin_error* error);
  void (*close)(nabe_net* net);
  /* Connects no sooner than the peer's first use. */
  nabe_plugin_status (*add_peer)(nabe_net* net, const void* address, uint64_t* peer,
                                 nabe_plugin_error* error);
  /* The packet may be reused on return. */
  nabe_plugin_status (*send)(nabe_net* net, uint64_t peer, const void* packet, size_t size,
                             nabe_plugin_error* error);
  /* Lets peers read the range, and write it if `writable`. If that fails, as for want of lockable
   * memory, the network must stay usable: Nabe then moves the range's bytes in packets. */
  nabe_plugin_status (*expose)(nabe_net* net, void* base, size_t size, int writable,
                               nabe_net_window** window, nabe_net_key* key,
                               nabe_plugin_error* error);
  void (*withdraw)(nabe_net* net, nabe_net_window* window);
  /* Any size above zero, and any local memory. Each is accepted whole or not at all, and then
   * completes once. */
  nabe_plugin_status (*write)(nabe_net* net, uint64_t peer, nabe_net_key key, uint64_t offset,
                              const void* source, size_t size, void* cookie,
                              nabe_plugin_error* error);
  nabe_plugin_status (*read)(nabe_net* net, uint64_t peer, nabe_net_key key, uint64_t offset,
                             void* destination, size_t size, void* cookie,
                             nabe_plugin_error* error);
  /* Makes progress, also on peers' reads and writes, without blocking. Returns how many events
   * it reported. */
  unsigned (*poll)(nabe_net* net);
  /* Whether nothing will need poll() until wait_fd is readable. */
  int (*may_sleep)(nabe_net* net);
  /* Of a usable provider, after survey(). If this is null, all count as NABE_NET_SOFTWARE. */
  nabe_net_grade (*grade)(const char* provider);
} nabe_net_plugin;

#define NABE_NET_SYMBOL "nabe_net_table"

/* ---- A launcher: who am I, and small records from some of the ranks. ---- */

typedef struct {
  uint32_t version;
  /* Also works in a program that has called MPI_Init, or calls it later. */
  nabe_plugin_status (*join)(uint32_t* rank, uint32_t* size, nabe_plugin_error* error);
  /* Collective: one fence. Each rank gives a record of its own size, up to 64 KiB. Most give
   * nothing, which must cost the launcher no data. */
  nabe_plugin_status (*publish)(const void* mine, size_t size, nabe_plugin_error* error);
  /* The record of a rank that gave one in the latest publish(). It lasts until the next call. */
  nabe_plugin_status (*fetch)(uint32_t rank, const void** theirs, size_t* size,
                              nabe_plugin_error* error);
  /* Tells the launcher that this rank ends in good order. */
  void (*leave)(void);
  /* Asks the launcher to end every rank. */
  void (*abort)(int status);
} nabe_launcher_plugin;

#define NABE_LAUNCHER_SYMBOL "nabe_launcher_table"

#ifdef __cplusplus
}
#endif
#endif
