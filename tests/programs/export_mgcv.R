# Fits models with mgcv, exports them, and compares gam_reml's fits. Usage: Rscript export_mgcv.R SCRIPT GAM_REML
arguments <- commandArgs(trailingOnly = TRUE)
if (!suppressMessages(require(mgcv))) quit(status = 77)
source(arguments[1])

set.seed(1)
n <- 300
d <- data.frame(x = runif(n), z = runif(n), g = factor(sample(5, n, TRUE)), exposure = runif(n, 1, 9),
                trials = sample(8, n, TRUE))
eta <- sin(6 * d$x) + d$z^2 - 0.5 + as.integer(d$g) / 5
d$y <- eta + rnorm(n) / sqrt(d$trials)
d$count <- rpois(n, d$exposure * exp(eta))
d$wins <- rbinom(n, d$trials, plogis(eta))
d$won <- factor(runif(n) < plogis(2 * eta))

numbers <- function(json, key) {
  as.numeric(strsplit(sub(sprintf('.*"%s":\\[?([-+.,0-9e]*).*', key), "\\1", json), ",")[[1]])
}

compare <- function(model) {
  folder <- tempfile()
  fitted <- tempfile()
  command <- sub("^gam_reml", shQuote(arguments[2]), export_mgcv(model, folder)) # nolint: object_usage_linter.
  json <- system(paste(command, "--device reference --json --fitted", fitted), intern = TRUE, ignore.stderr = TRUE)
  found <- read.csv(fitted)
  expected <- predict(model, type = "response", se.fit = TRUE)
  errors <- c(score = numbers(json, "reml_score") - unname(model$gcv.ubre),
              edf = (numbers(json, "edf_total") - sum(model$edf)) / 10,
              fitted = max(abs(found$fitted - expected$fit) / expected$se.fit) / 10,
              se = max(abs(found$se / expected$se.fit - 1)) / 10)
  cat(deparse1(formula(model)), signif(errors, 2), "\n")
  stopifnot(abs(errors) < 1e-3)
}

control <- gam.control(newton = list(conv.tol = 1e-9))
compare(gam(y ~ te(x, z) + s(g, bs = "re"), data = d, weights = trials, method = "REML", control = control))
compare(gam(y ~ t2(x, z), data = d, method = "REML", control = control))
compare(gam(y ~ s(x, bs = "ad", k = 20, m = 3) + z, data = d, method = "REML", control = control))
compare(gam(y ~ s(x, by = g, id = 1) + g, data = d, method = "REML", control = control))
compare(gam(count ~ s(x, bs = "ps") + s(z) + offset(log(exposure)), poisson, d, method = "REML", control = control))
compare(gam(cbind(wins, trials - wins) ~ s(x) + s(z), binomial, d, method = "REML", select = TRUE, control = control))
compare(gam(won ~ s(x, bs = "cr") + g, binomial, d, method = "REML", control = control))

stopifnot(inherits(try(export_mgcv(gam(exposure ~ s(x), Gamma, d, fit = FALSE), tempfile()), TRUE), "try-error"))
