# Headers only: they turn an orchestration into an ordinary program, and an incore into an ordinary kernel.
# The folder is on the include path of nothing else, since it has simpler's file names.
tilestitch_resource(include share/tilestitch/simpler)
