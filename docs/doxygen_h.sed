# Shows Doxygen the C header's comments, but for its section headings and its notes to the linter.
1s|^/\* |/** @file\n * |
/^\/\* (----|NOLINT)/!s|^/\* |/** |
s|([;,]) +/\* |\1 /**< |
