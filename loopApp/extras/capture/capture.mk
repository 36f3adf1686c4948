SRC_DIRS += $(TOP)/loopApp/extras/capture

NODES += CaptureBlock ReplayIo
rtloop_SRCS += CaptureHistory.cpp CaptureLabels.cpp CapturePvs.cpp LoopShape.cpp ParameterLog.cpp
rtloop_SRCS += Recorder.cpp Recording.cpp ReplayFit.cpp ReplayPlayer.cpp
rtloop_DBD += rtloopCapture.dbd

# These do none of the loop thread's work, and -O3 would take twice as long over them.
$(foreach source,CaptureHistory CapturePvs LoopShape ParameterLog Recording ReplayFit,$(eval $(source)_CXXFLAGS += -O1))
