set.seed(5)
definite <- function(n) crossprod(matrix(rnorm(3 * n * n), 3 * n))
log_determinant <- function(a) c(determinant(a)$modulus)

test_that("cholesky_solve keeps the shape of b", {
  a <- definite(20)
  b <- matrix(rnorm(60), 20)
  expect_equal(cholesky_solve(a, b, device), list(x = solve(a, b), logdet = log_determinant(a)))
  expect_equal(cholesky_solve(a, 1:20, device)$x, solve(a, 1:20))
  expect_equal(cholesky_solve(matrix(4L), TRUE, device)$x, 0.25)
})

test_that("a failure is a condition with its code and pivot", {
  error <- expect_error(cholesky_solve(diag(c(1, 1, -1)), 1:3, device), class = "gamhal_not_positive_definite")
  expect_identical(error[c("code", "pivot")], list(code = "not_positive_definite", pivot = 3L), ignore_attr = TRUE)
  expect_s3_class(error, "gamhal_error")
  expect_error(cholesky_solve(diag(2), c(1L, NA), device), class = "gamhal_not_finite")
  refused(cholesky_solve(diag(2), 1:3, device), "3")
  refused(cholesky_solve(1:4, 1:2, device), "a must be a numeric matrix")
  refused(cholesky_solve(diag(2), c("1", "2"), device), "b must be")
})

test_that("a missing GPU is explained", {
  expect_error(cholesky_solve(diag(2), 1:2, "cuda:999"), "reference", class = "gamhal_device_unavailable")
})

test_that("the mixed-precision solve honours its options", {
  a <- definite(50)
  refine <- function(...) iterative_refinement_cholesky_solve(a, 1:50, ..., device = device)
  plain <- refine(fallback = FALSE)
  expect_equal(plain$x, solve(a, 1:50), tolerance = 1e-12)
  expect_identical(plain[c("fallback", "logdet")], list(fallback = "none", logdet = NA_real_))
  expect_lt(refine(tolerance = 1e-3)$steps, plain$steps)
  expect_equal(refine(logdet = TRUE)$logdet, log_determinant(a))
  expect_identical(refine(start = "fp64")[c("route", "fallback")], list(route = "fp64", fallback = "requested"))
  expect_error(refine(max_steps = 1, fallback = FALSE), class = "gamhal_not_converged")
  refused(refine(tolerance = 0), "tolerance")
  refused(refine(start = "fast"), "start")
})

test_that("the batched Cholesky calls treat each member", {
  a <- replicate(4, definite(6))
  b <- matrix(rnorm(24), 6)
  factors <- batched_cholesky(a, device = device)
  solved <- batched_cholesky_solve(a, b, device = device)
  for (k in 1:4) {
    expect_equal(factors$lower[, , k], t(chol(a[, , k])))
    expect_equal(solved$x[, k], solve(a[, , k], b[, k]))
  }
  expect_equal(factors$logdet, apply(a, 3, log_determinant))
  expect_equal(solved$logdet, factors$logdet)
  expect_equal(batched_cholesky_solve(a, a, device = device)$x, replicate(4, diag(6)))
  expect_equal(batched_cholesky(a[, , 1], device = device)$lower, factors$lower[, , 1])

  a[2, 2, 3] <- -1
  expect_identical(expect_error(batched_cholesky(a, device = device), class = "gamhal_error")$member, 3L)
  partial <- batched_cholesky(a, partial = TRUE, device = device)
  expect_identical(partial$status$code, c("ok", "ok", "not_positive_definite", "ok"))
  expect_identical(partial$status$pivot, c(NA, NA, 2L, NA))
  expect_equal(partial$logdet, replace(factors$logdet, 3, NaN))
})

test_that("batched_qr gives LAPACK's reflectors", {
  a <- array(rnorm(7 * 3 * 2), c(7, 3, 2))
  factors <- batched_qr(a, device = device)
  for (k in 1:2) {
    held <- list(qr = factors$qr[, , k], rank = 3L, qraux = factors$tau[, k], pivot = 1:3)
    expect_equal(qr.X(structure(held, class = "qr", useLAPACK = TRUE)), a[, , k])
  }
  expect_equal(batched_qr(a[, , 2], device = device)$tau, factors$tau[, 2])
})

test_that("least_squares takes one problem or a batch", {
  a <- array(rnorm(9 * 3 * 2), c(9, 3, 2))
  b <- array(rnorm(9 * 4 * 2), c(9, 4, 2))
  all <- least_squares(a, b, device = device)
  expect_equal(all$x[, , 2], qr.solve(a[, , 2], b[, , 2]))
  expect_equal(all$residual_norm[, 2], sqrt(colSums(qr.resid(qr(a[, , 2]), b[, , 2])^2)))
  expect_equal(least_squares(a, b[, 1, ], device = device)[1:2], list(x = all$x[, 1, ], residual_norm = all[[2]][1, ]))
  expect_equal(least_squares(a[, , 1], b[, , 1], device = device)$x, all$x[, , 1])
  expect_equal(least_squares(a[, , 1], b[, 1, 1], device = device)$x, all$x[, 1, 1])
  expect_error(least_squares(cbind(1:4, 1:4), 1:4, device = device), class = "gamhal_rank_deficient")
})
