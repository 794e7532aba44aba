# Shows Doxygen a C++ header's opening comment as the description of the file.
1s|^// |/// @file\n/// |
1,/^#pragma once/s|^//( \|$)|///\1|
