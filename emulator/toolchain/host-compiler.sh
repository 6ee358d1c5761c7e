# Read by the stand-in tools. $CXX is a program, which may have blanks in its path, or else a command.
exec_compiler() {
  if command -v "${CXX:-c++}" >/dev/null; then exec "${CXX:-c++}" "$@"; fi
  exec ${CXX:-c++} "$@"
}
