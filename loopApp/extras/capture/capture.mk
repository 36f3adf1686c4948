# These do none of the loop thread's work, and -O3 would take twice as long over them.
$(foreach source,CaptureHistory CaptureImage CapturePvs LoopShape ParameterLog Recording ReplayFit,$(eval $(source)_CXXFLAGS += -O1))
