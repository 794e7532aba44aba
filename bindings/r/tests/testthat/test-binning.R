same_setup <- function(...) {
  setups <- eval.parent(substitute(both(..., fit = FALSE)))
  parts <- c("Xd", "kd", "ks", "v", "S", "cmX", "var.summary", "y")
  testthat::expect_equal(setups$ours[parts], setups$theirs[parts], tolerance = 1e-9)
  testthat::expect_type(setups$ours$kd, "integer")
}

test_that("the binned model is the one that mgcv makes", {
  data <- simulated(3000)
  data$year <- sample(99990:100020, 3000, TRUE)
  data$tick <- sample(0:1998, 3000, TRUE)
  data$tick[1:2] <- c(0L, 1998L) # So that every other value is midway between two bins.
  data$kind <- as.character(data$f)
  same_setup(y ~ kind + s(x, bs = "cr") + ti(z, year) + s(tick, bs = "ps") + s(g, bs = "re"), data = data)
  same_setup(y ~ s(x, z, k = 10) + s(u, by = w) + s(year, hits, k = 10), data = data, discrete = 400)
  same_setup(y ~ poly(x, 2) + s(z) + s(u), data = data, discrete = c(30, 50))
  for (n in 597:600) same_setup(y ~ s(x) + s(z) + u, data = sim[seq_len(n), ])
})

test_that("matrices are binned as mgcv bins them", {
  set.seed(3)
  data <- list(y = rnorm(300), a = matrix(runif(1500), 300), b = matrix(1:5, 300, 5, byrow = TRUE))
  same_setup(y ~ te(a, b, k = 4), data = data)
  same_setup(y ~ s(a, b, k = 10), data = data, discrete = 144)
})

test_that("a value that is not finite is named", {
  sim$z[17] <- Inf
  expect_error(ours(y ~ s(x) + s(z), data = sim), "^z: .*17", class = "gamhal_not_finite")
})

test_that("the random number stream and the options are left alone", {
  set.seed(1)
  before <- .Random.seed
  ours(y ~ s(hits, k = 4), data = sim)
  expect_identical(.Random.seed, before)
  expect_identical(getOption("na.action"), "na.omit")
})
