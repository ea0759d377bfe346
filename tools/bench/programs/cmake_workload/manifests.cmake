# Makes up the description of a component, as lines of KEY = VALUE.

set(SYLLABLES an ber co da el fi gor hu in ja ka lo mi ne or pa)

function(random_below limit result)
  string(RANDOM LENGTH 4 ALPHABET 123456789 digits)
  math(EXPR value "${digits} % ${limit}")
  set(${result} ${value} PARENT_SCOPE)
endfunction()

macro(random_item items result)
  list(LENGTH ${items} item_count)
  random_below(${item_count} item_index)
  list(GET ${items} ${item_index} ${result})
endmacro()

function(random_word result)
  random_item(SYLLABLES first)
  random_item(SYLLABLES second)
  set(${result} "${first}${second}" PARENT_SCOPE)
endfunction()

function(quoted_words result)
  list(REMOVE_DUPLICATES ARGN)
  list(TRANSFORM ARGN REPLACE "^(.+)$" "'\\1'")
  list(JOIN ARGN ", " joined)
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

function(make_up_manifest number result)
  set(kinds STATIC STATIC SHARED OBJECT)
  set(folders core core detail io posix win32)
  random_item(kinds kind)
  random_word(name)
  random_below(20 minor)

  random_below(10 extra_files)
  math(EXPR last_file "${extra_files} + 2")
  set(files "core/${name}.cpp")
  foreach(ignored RANGE ${last_file})
    random_item(folders folder)
    random_word(stem)
    list(APPEND files "${folder}/${stem}.cpp" "${folder}/../include/${stem}.h")
  endforeach()
  quoted_words(files ${files})

  # Components depend on the first few, as most of a project depends on its base libraries.
  get_property(earlier GLOBAL PROPERTY COMPONENTS)
  set(needs "")
  if(earlier)
    list(SUBLIST earlier 0 12 base)
    foreach(ignored RANGE 2)
      random_item(base need)
      list(APPEND needs ${need})
    endforeach()
  endif()
  quoted_words(needs ${needs})

  string(CONFIGURE [[
    # Component @number@ of @PROJECT_NAME@
    name = '@name@_@number@'
    kind = '@kind@'  # as for add_library()
    version = '2.@minor@.@number@'
    files = @files@
    needs = @needs@
  ]] manifest @ONLY)
  set(${result} "${manifest}" PARENT_SCOPE)
endfunction()
