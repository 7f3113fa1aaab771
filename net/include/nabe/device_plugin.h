/* Device memory, for plugins. A device plugin wraps one vendor's driver, nearly call for call, and
 * holds no policy. A network plugin may add a second table, if its card can reach such memory. */
#ifndef NABE_DEVICE_PLUGIN_H
#define NABE_DEVICE_PLUGIN_H

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whose driver a device's addresses belong to. Zero stands for host memory. */
typedef enum { NABE_DEVICE_CUDA = 1 } nabe_device_api;

/* ---- A driver. Calls come from any thread, and at once, but never two on one stream or event.
 * Each leaves the calling thread's current device as it was. ---- */

typedef struct nabe_device nabe_device;
typedef struct nabe_device_stream nabe_device_stream;
typedef struct nabe_device_event nabe_device_event;

typedef struct {
  char name[96];
  char bus[32];           /* its PCI address */
  unsigned char uuid[16]; /* the same in every process, unlike its number */
  uint64_t memory;        /* in bytes */
} nabe_device_info;

/* Lets another process on this host map an allocation. Nabe carries it as it is. */
typedef struct {
  unsigned char bytes[64];
  uint64_t offset; /* of the shared address, within the allocation */
} nabe_device_handle;

typedef struct {
  uint32_t version;
  /* Starts the driver. It comes before any other call, and may be repeated. */
  nabe_plugin_status (*count)(int* devices, nabe_plugin_error* error);
  nabe_plugin_status (*describe)(int number, nabe_device_info* info, nabe_plugin_error* error);
  nabe_plugin_status (*open)(int number, nabe_device** device, nabe_plugin_error* error);
  void (*close)(nabe_device* device);
  /* Between these two the device is the thread's current one, for another library's sake. */
  nabe_plugin_status (*enter)(nabe_device* device, nabe_plugin_error* error);
  void (*leave)(nabe_device* device);

  nabe_plugin_status (*allocate)(nabe_device* device, size_t size, void** address,
                                 nabe_plugin_error* error);
  void (*release)(nabe_device* device, void* address);
  /* Fails unless the whole range is this device's own memory. From then on, the program's
   * synchronous copies to the range have landed when they return. */
  nabe_plugin_status (*adopt)(nabe_device* device, void* address, size_t size,
                              nabe_plugin_error* error);
  /* A number for the allocation that holds the address, which no later allocation in this process
   * will have. It is zero if there is none. */
  uint64_t (*identify)(nabe_device* device, const void* address);

  /* If either of the first two fails, Nabe has the memory's owner do the copying. */
  nabe_plugin_status (*share)(nabe_device* device, void* address, nabe_device_handle* handle,
                              nabe_plugin_error* error);
  nabe_plugin_status (*map)(nabe_device* device, const nabe_device_handle* handle, void** address,
                            nabe_plugin_error* error);
  void (*unmap)(nabe_device* device, const nabe_device_handle* handle, void* address);

  /* Locks host pages for the device. No copy crosses the edge of a pinned range. */
  nabe_plugin_status (*pin)(nabe_device* device, void* address, size_t size,
                            nabe_plugin_error* error);
  void (*unpin)(nabe_device* device, void* address);

  /* A stream does its copies in order, and waits for no other stream. */
  nabe_plugin_status (*create_stream)(nabe_device* device, nabe_device_stream** stream,
                                      nabe_plugin_error* error);
  void (*destroy_stream)(nabe_device* device, nabe_device_stream* stream);
  /* Between any two addresses of this process. It may block if one is in unpinned host memory. */
  nabe_plugin_status (*copy)(nabe_device* device, nabe_device_stream* stream, void* to,
                             const void* from, size_t size, nabe_plugin_error* error);
  /* NABE_PLUGIN_AGAIN until all its copies have landed. */
  nabe_plugin_status (*test_stream)(nabe_device* device, nabe_device_stream* stream,
                                    nabe_plugin_error* error);
  nabe_plugin_status (*wait_stream)(nabe_device* device, nabe_device_stream* stream,
                                    nabe_plugin_error* error);

  nabe_plugin_status (*create_event)(nabe_device* device, nabe_device_event** event,
                                     nabe_plugin_error* error);
  void (*destroy_event)(nabe_device* device, nabe_device_event* event);
  nabe_plugin_status (*record_event)(nabe_device* device, nabe_device_event* event,
                                     nabe_device_stream* stream, nabe_plugin_error* error);
  /* NABE_PLUGIN_AGAIN until the copies before its latest record have landed. */
  nabe_plugin_status (*test_event)(nabe_device* device, nabe_device_event* event,
                                   nabe_plugin_error* error);
} nabe_device_plugin;

#define NABE_DEVICE_SYMBOL "nabe_device_table"

/* ---- A network whose card reads and writes device memory. ---- */

typedef struct {
  uint32_t version;
  /* Comes before the network table's open(). Only if `wanted` may that start a device's driver, or
   * make transfers of host memory slower, for the sake of the call below. */
  void (*want_devices)(int wanted);
  /* As the network table's expose(), for writable memory on the thread's current device, which has
   * that number. Peers then read and write the window like any other. A range of 1 KiB or more
   * within it may be the local side of write() and read(), towards a writable window. Those calls,
   * poll() and withdraw() come with any current device, or none. If this fails, Nabe moves the
   * bytes through pinned host buffers, and never gives the plugin an address in the range. */
  nabe_plugin_status (*expose)(nabe_net* net, nabe_device_api api, int number, void* base,
                               size_t size, nabe_net_window** window, nabe_net_key* key,
                               nabe_plugin_error* error);
} nabe_net_device_plugin;

#define NABE_NET_DEVICE_SYMBOL "nabe_net_device_table"

#ifdef __cplusplus
}
#endif
#endif
