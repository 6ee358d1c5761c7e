// simpler's name for the header of element types.
#include <tilestitch_simpler/basics.h>
