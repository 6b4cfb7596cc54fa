# Another project's tests, run on simulated hosts.

include_guard(GLOBAL)

set(NICASIM_TEST_OPTIONS "" CACHE STRING
    "Options of `nicasim run` for every nicasim_add_test(), such as --no-namespaces")

# nicasim_add_test(NAME {ON|SERVE HOST PROGRAM [ARGUMENT]... [READY RULE]}... [OPTIONS OPTION...])
# A CTest test that is one `nicasim run`. PROGRAM may be a target that is already defined, and
# every word reaches it unchanged.
function(nicasim_add_test name)
  string(CONCAT usage "expected nicasim_add_test(NAME {ON|SERVE HOST PROGRAM [ARGUMENT]... "
                "[READY RULE]}... [OPTIONS OPTION...])")
  # A host's command is text for a shell, and generator expressions cannot be quoted before they are
  # evaluated. So each word travels in a variable of the environment.
  set(variables "")
  set(arguments "")
  set(expected keyword)
  foreach(index RANGE 1 ${ARGC})
    set(word OPTIONS)  # ends the last command
    if(index LESS ARGC)
      string(REPLACE ";" "$<SEMICOLON>" word "${ARGV${index}}")
    endif()

    if(word MATCHES "^(ON|SERVE|READY|OPTIONS)$")
      if(expected MATCHES "^(host|program|rule)$")
        message(FATAL_ERROR "${name}: a ${expected} is missing; ${usage}")
      elseif(expected STREQUAL "argument")
        list(APPEND arguments "${command}")
      endif()
      if(word STREQUAL "OPTIONS")
        set(expected option)
      else()
        string(TOLOWER --${word} flag)
        list(APPEND arguments ${flag})
        set(expected host)
        if(word STREQUAL "READY")
          set(expected rule)
        endif()
      endif()
    elseif(expected MATCHES "^(program|argument)$")
      if(expected STREQUAL "program" AND TARGET "${word}")
        set(word $<TARGET_FILE:${word}>)
      endif()
      list(APPEND variables "NICASIM_WORD_${index}=${word}")
      string(APPEND command " \"$NICASIM_WORD_${index}\"")
      set(expected argument)
    elseif(expected STREQUAL "keyword")
      message(FATAL_ERROR "${name}: '${word}' is out of place; ${usage}")
    else()
      list(APPEND arguments "${word}")
      if(expected STREQUAL "host")
        set(command exec)
        set(expected program)
      elseif(expected STREQUAL "rule")
        set(expected keyword)
      endif()
    endif()
  endforeach()
  if(NOT "--on" IN_LIST arguments)
    message(FATAL_ERROR "${name}: there is nothing to run; ${usage}")
  endif()

  separate_arguments(common UNIX_COMMAND "${NICASIM_TEST_OPTIONS}")
  # Otherwise a test that CTest ends would leave nothing to look at.
  if(NOT ";${common};${arguments}" MATCHES ";--out[;=]")
    list(APPEND common --out "${CMAKE_CURRENT_BINARY_DIR}/nicasim-results/${name}")
  endif()
  add_test(NAME ${name}
           COMMAND env ${variables} $<TARGET_FILE:nicasim::nicasim> run ${common} ${arguments})
  # Such hosts share the machine's TCP ports, so one test's client could reach another's server.
  if("--no-namespaces" IN_LIST common OR "--no-namespaces" IN_LIST arguments)
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK nicasim-ports)
  endif()
endfunction()
