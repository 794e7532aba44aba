# The dense solvers. A batch is an array whose last dimension counts the members.

refinement_routes <- c("one_product", "split_products", "shifted", "fp64")
fallback_reasons <- c(
  "none", "requested", "logdet_wanted", "breakdown", "negative_curvature", "stalled", "too_slow", "step_limit",
  "nearly_singular"
)

# Doubles pass without a copy.
as_doubles <- function(x) {
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}

ways <- function(x) max(1, length(dim(x)))

operand <- function(x, name, allowed) {
  if (!(is.numeric(x) || is.logical(x)) || !ways(x) %in% allowed) {
    kinds <- c("vector", "matrix", "array of three dimensions")[allowed]
    refuse(name, " must be a numeric ", paste(kinds, collapse = " or "))
  }
  as_doubles(x)
}

# `b` has as many dimensions as `a`, or one fewer for a single right-hand side.
right_hand_sides <- function(b, a) {
  b <- operand(b, "b", ways(a) - 1:0)
  if (ways(a) == 3 && ways(b) == 2) dim(b) <- c(nrow(b), 1, ncol(b))
  b
}

# Takes from a result of rows x sides x members the dimensions that the arguments lacked.
reshaped <- function(x, keep) {
  dim(x) <- if (sum(keep) > 1) dim(x)[keep]
  x
}

cholesky_solve <- function(a, b, device = "cuda") {
  a <- operand(a, "a", 2)
  .Call(c_cholesky_solve, open_device(device), a, right_hand_sides(b, a))
}

iterative_refinement_cholesky_solve <- # nolint: object_length_linter. It is the library's name.
  function(a, b, tolerance = 2^-50, max_steps = 50, fallback = TRUE, logdet = FALSE, start = "one_product",
           device = "cuda") {
    a <- operand(a, "a", 2)
    if (length(start) != 1 || !start %in% refinement_routes) {
      refuse("start must be one of ", toString(refinement_routes))
    }
    options <- list(
      tolerance = check_positive(tolerance, "tolerance"), max_steps = check_count(max_steps, "max_steps"),
      fallback = check_flag(fallback, "fallback"), logdet = check_flag(logdet, "logdet"),
      start = match(start, refinement_routes) - 1L
    )
    result <- .Call(c_refinement_solve, open_device(device), a, right_hand_sides(b, a), options)
    result$route <- refinement_routes[result$route + 1]
    result$fallback <- fallback_reasons[result$fallback + 1]
    result
  }

batched_cholesky <- function(a, partial = FALSE, device = "cuda") {
  .Call(c_batched_cholesky, open_device(device), operand(a, "a", 2:3), check_flag(partial, "partial"))
}

batched_cholesky_solve <- function(a, b, partial = FALSE, device = "cuda") {
  a <- operand(a, "a", 2:3)
  sides <- right_hand_sides(b, a)
  result <- .Call(c_batched_cholesky_solve, open_device(device), a, sides, check_flag(partial, "partial"))
  dim(result$x) <- dim(b)
  result
}

batched_qr <- function(a, partial = FALSE, device = "cuda") {
  result <- .Call(c_batched_qr, open_device(device), operand(a, "a", 2:3), check_flag(partial, "partial"))
  result$tau <- reshaped(result$tau, c(TRUE, FALSE, ways(a) == 3))
  result
}

least_squares <- function(a, b, partial = FALSE, device = "cuda") {
  a <- operand(a, "a", 2:3)
  result <- .Call(c_least_squares, open_device(device), a, right_hand_sides(b, a), check_flag(partial, "partial"))
  several_sides <- ways(b) == ways(a)
  result$x <- reshaped(result$x, c(TRUE, several_sides, ways(a) == 3))
  result$residual_norm <- reshaped(result$residual_norm, c(several_sides, FALSE, ways(a) == 3))
  result
}
