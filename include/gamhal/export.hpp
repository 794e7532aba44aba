#pragma once

/// Marks a symbol of the shared library. Everything else is hidden.
#define GAMHAL_API __attribute__((visibility("default")))
