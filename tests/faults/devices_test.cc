// Device memory on the stand-in driver: bad input, missing parts, and ranks that leave.
#include "tests/faults/shapes.h"

namespace faults {
namespace {

using Environment = std::map<std::string, std::string>;

SHAPE_SUITE(Devices, kNabeRun, kNabeRunAcross);

Environment with_devices(Environment more = {}) {
  more.insert({{"LD_LIBRARY_PATH", data_file("tests/device")},
               {"NABE_PLUGIN_PATH", data_file("net/fabric") + ":" + data_file("net/cuda")}});
  return more;
}

TEST_P(Devices, AJobWithoutThemLoadsNeitherThePluginNorTheDriver) {
  EXPECT_TRUE(ended_quietly(play({"no_device_segment"}, with_devices())));
}

TEST_P(Devices, AKindIsRefusedWithTheMissingPartsNameAndTheJobGoesOn) {
  const std::string broken = scratch_folder();
  ASSERT_TRUE(shell("touch '" + broken + "/libcuda.so.1'"));
  EXPECT_TRUE(reported(play({"kind_is_refused"}, with_devices({{"LD_LIBRARY_PATH", broken}})), 0,
                       "rank 0: gex_MK_Create: there is no CUDA driver: .*libcuda.so.1"));
  EXPECT_TRUE(reported(play({"kind_is_refused"}), 0,
                       "cannot load the plugin 'cuda': .*libnabe-cuda.so: missing"));
  EXPECT_TRUE(reported(play({"kind_is_refused"}, with_devices({{"CUDA_VISIBLE_DEVICES", ""}})), 0,
                       "there is no device 0; this process sees none, and CUDA_VISIBLE_DEVICES"));
}

TEST_P(Devices, TheFirstEndpointTakesNoDeviceSegment) {
  EXPECT_TRUE(reported(play({"device_on_first_endpoint"}, with_devices()), 0,
                       "gex_EP_BindSegment: the first endpoint cannot have a device segment"));
}

TEST_P(Devices, ARangeOutsideASegmentEndsTheJobWithAMessage) {
  for (const auto& [misuse, message] : Environment{
           {"remote_end",
            "PutBlocking: 8 bytes at .* end 4 bytes past endpoint 1 of rank 3's device"},
           {"local_end",
            "GetBlocking: 8 bytes at .* end 4 bytes past endpoint 1 of rank 0's device"},
           {"local_host", "PutBlocking: 8 bytes at .* endpoint 1 of rank 0's device segment"}}) {
    EXPECT_TRUE(reported(play({"misuses_device", misuse}, with_devices()), 1, message));
  }
}

TEST_P(Devices, SoDoesAPutToADestroyedSegmentOrACopyThatFails) {
  for (const char* size : {"8", "1000000"}) {
    EXPECT_TRUE(reported(play({"misuses_device", "destroyed", size}, with_devices()), 1,
                         "endpoint 1 of rank 3 no longer has the segment"));
    EXPECT_TRUE(reported(play({"misuses_device", "plain", size},
                              with_devices({{"STAND_IN_REFUSES", "cuMemcpyAsync"}})),
                         1, "CUDA cannot start a copy: operation not supported"));
  }
}

TEST_P(Devices, ASegmentOutlastsItsProgram) {
  EXPECT_TRUE(ended_quietly(play({"device_owner_leaves"}, with_devices())));
}

TEST_P(Devices, TransfersWorkWhereNothingCanBePinned) {
  EXPECT_TRUE(ended_quietly(
      play({"visits_every_device"}, with_devices({{"STAND_IN_REFUSES", "cuMemHostRegister_v2"}}))));
}

TEST(DevicesApart, ACardThatIsAskedForAndCannotReachThemIsNamedOnceForEachHost) {
  EXPECT_TRUE(reported(
      run({kNabeRunAcross, {"visits_every_device"}, with_devices({{"NABE_GPUDIRECT", "yes"}})}), 0,
      "NABE_GPUDIRECT is set, but .* through host buffers: the provider .* has no card"));
}

TEST(DevicesApart, NeighboursThatCannotSeeEachOthersDeviceSaySoAndGoOn) {
  const Outcome outcome = run({.shape = {Launcher::kNabeRun, 0, 2},
                               .arguments = {"visits_every_device"},
                               .environment = with_devices({{"CUDA_VISIBLE_DEVICES", "0"}}),
                               .around_rank = only_on_rank_one("export CUDA_VISIBLE_DEVICES=1")});
  EXPECT_TRUE(reported_by_some(outcome, 0, "travels in messages, .*cannot see its device"));
}

TEST_P(Devices, WorkersThatLeaveAJobKeepNothingOfThem) {
  const Outcome outcome = run({.shape = {Launcher::kVariable, GetParam().neighborhood_size, 1},
                               .arguments = {"joins_and_leaves"},
                               .environment = with_devices({{"WITH_DEVICES", "1"}})});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "ended with 0"), 3) << outcome;
}

}  // namespace
}  // namespace faults
