// All of libgamhal. The reference backend is a library of its own, with <gamhal/reference.hpp>.
#pragma once

#include "gamhal/bin.hpp"
#include "gamhal/cholesky.hpp"
#include "gamhal/design.hpp"
#include "gamhal/device.hpp"
#include "gamhal/family.hpp"
#include "gamhal/fp4.hpp"
#include "gamhal/indefinite.hpp"
#include "gamhal/matrix.hpp"
#include "gamhal/model_matrix.hpp"
#include "gamhal/penalty.hpp"
#include "gamhal/pivoted_qr.hpp"
#include "gamhal/qr.hpp"
#include "gamhal/refinement.hpp"
#include "gamhal/result.hpp"
#include "gamhal/symmetric_eigen.hpp"
#include "gamhal/view.hpp"
