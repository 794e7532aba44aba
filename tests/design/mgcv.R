# Writes what bam(discrete = TRUE) sets up for some formulas, and mgcv's own products, for mgcv.cpp to read.
# The file is a run of matrices of doubles, each after its two sizes. Usage: Rscript mgcv.R FILE
file <- file(commandArgs(trailingOnly = TRUE), "wb")
if (!suppressMessages(require(mgcv))) quit()
put <- function(x) writeBin(as.double(c(NROW(x), NCOL(x), x)), file)

set.seed(1)
n <- 250
d <- data.frame(y = rnorm(n), x = round(runif(n), 1), z = runif(n), u = round(rexp(n), 1),
                f = factor(sample(4, n, TRUE)), g = factor(sample(3, n, TRUE)), site = factor(sample(40, n, TRUE)))
d$east <- runif(40)[d$site]
d$north <- runif(40)[d$site]
d$lag <- matrix(1:3, n, 3, byrow = TRUE) + round(runif(n), 1)
d$dose <- matrix(round(runif(3 * n), 1), n)

for (formula in list(
  y ~ f * u + s(x, by = z, k = 5) + s(u, by = g, k = 4),
  y ~ s(x, f, bs = "fs", k = 4) + s(f, g, bs = "re") + s(u, g, bs = "re"),
  y ~ s(x, k = 5) + s(f, g, x, bs = "sz", k = 4),
  y ~ s(lag, by = dose, k = 5) + te(x, z, k = 3) + te(x, u, k = 3),
  y ~ t2(x, z, k = 3) + te(lag, dose, k = 4) + poly(u, 2),
  y ~ s(site, bs = "re") + s(east, north, k = 8) + ti(east, north, x, d = c(2, 1), k = c(6, 3))
)) {
  setup <- bam(formula, data = d, discrete = TRUE, fit = FALSE)
  with_design <- function(f, ...) {
    f(X = setup$Xd, k = setup$kd, ks = setup$ks, ts = setup$ts, dt = setup$dt, v = setup$v, qc = setup$qc,
      drop = setup$drop, ...)
  }
  for (part in list(setup$kd, setup$ks, setup$ts, setup$dt, setup$qc, as.numeric(setup$drop))) put(part)
  for (table in setup$Xd) put(table)
  for (term in seq_along(setup$ts)) put(as.numeric(setup$v[[term]]))

  p <- ncol(setup$X)
  w <- runif(n, -1, 2)
  beta <- rnorm(p)
  middle <- crossprod(matrix(rnorm(p * p), p))
  for (part in list(w, d$y, beta, middle)) put(part)
  put(with_design(XWXd, w = w))
  put(with_design(XWyd, w = w, y = d$y))
  put(with_design(Xbd, beta = beta))
  put(with_design(diagXVXd, V = middle))

  # AR1 residuals: W = BᵀB, where row i of B has `below` and `on` in columns i - 1 and i.
  on <- c(1, rep(1.25, n - 1))
  below <- rep(-0.75, n - 1)
  put(on^2 + c(below^2, 0))
  put(below * on[-1])
  ar <- function(f, ...) {
    with_design(f, w = rep(1, n), ar.stop = seq(1, 2 * n, 2), ar.row = c(1, rbind(1:(n - 1), 2:n)),
                ar.w = c(1, rbind(below, on[-1])), ...)
  }
  put(ar(XWXd))
  put(ar(XWyd, y = d$y))
}
close(file)
