# Build flags for the llama-cpp-python packages that the tests install.
if(PROJECT_NAME STREQUAL "llama.cpp")
  # llama.cpp itself stays unoptimised, which makes the install several times quicker.
  set(LLAMA_BUILD_COMMON OFF)
  # A device whose memory is in another process, and that needs no GPU.
  set(GGML_RPC ON)
elseif(PROJECT_NAME STREQUAL "ggml")
  # ggml is the oracle and the benchmark's peer, so it gets full optimisation.
  add_compile_options(-O3 -g -march=native -DNDEBUG)

  # The same objects as an archive, for a statically linked test program.
  function(add_static_ggml)
    if(TARGET ggml-base)
      add_library(ggml-static STATIC $<TARGET_OBJECTS:ggml-base> $<TARGET_OBJECTS:ggml-cpu>)
      install(TARGETS ggml-static ARCHIVE DESTINATION lib)
    endif()
  endfunction()
  cmake_language(DEFER CALL add_static_ggml)
endif()
