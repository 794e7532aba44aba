# What export_mgcv carries over, and what it refuses.
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "mgcv_helpers.R"))

set.seed(1)
n <- 300
d <- data.frame(x = runif(n), z = runif(n), g = factor(sample(5, n, TRUE)), exposure = runif(n, 1, 9),
                trials = sample(8, n, TRUE))
eta <- sin(6 * d$x) + d$z^2 - 0.5 + as.integer(d$g) / 5
d$y <- eta + rnorm(n) / sqrt(d$trials)
d$count <- rpois(n, d$exposure * exp(eta))
d$wins <- rbinom(n, d$trials, plogis(eta))
d$won <- factor(runif(n) < plogis(2 * eta))

compare <- function(model) {
  found <- gam_reml(model) # nolint: object_usage_linter.
  expected <- predict(model, type = "response", se.fit = TRUE)
  errors <- c(score = found$reml_score - unname(model$gcv.ubre), edf = (found$edf_total - sum(model$edf)) / 10,
              fitted = max(abs(found$fitted - expected$fit) / expected$se.fit) / 10,
              se = max(abs(found$se / expected$se.fit - 1)) / 10, sp = length(found$sp) - length(model$sp))
  expect_close(deparse1(formula(model)), errors, 1e-3) # nolint: object_usage_linter.
}

control <- gam.control(newton = list(conv.tol = 1e-9))
compare(gam(y ~ te(x, z) + s(g, bs = "re"), data = d, weights = trials, method = "REML", control = control))
compare(gam(y ~ t2(x, z), data = d, method = "REML", control = control))
compare(gam(y ~ s(x, bs = "ad", k = 20, m = 3) + z, data = d, method = "REML", control = control))
compare(gam(y ~ s(x, by = g, id = 1) + g, data = d, method = "REML", control = control))
compare(gam(y ~ s(x) + s(z), data = d, method = "REML", gamma = 1.5, scale = 0.5, control = control))
compare(gam(y ~ s(x) + g, data = d, paraPen = list(g = list(diag(4))), method = "REML", control = control))
compare(gam(count ~ s(x, bs = "ps") + s(z) + offset(log(exposure)), poisson, d, method = "REML", control = control))
compare(gam(cbind(wins, trials - wins) ~ s(x) + s(z), binomial, d, method = "REML", select = TRUE, control = control))
compare(gam(won ~ s(x, bs = "cr") + g, binomial, d, method = "REML", control = control))

# Rounding decides how mgcv turns the null space of a factor smooth, and some turns give the score two minima. So mgcv
# also starts near ours, and the lower of its results counts.
curves <- y ~ s(x, g, bs = "fs", k = 5) + s(z, sp = 3)
usual <- gam(curves, data = d, method = "REML", control = control)
found <- gam_reml(usual)
restarted <- gam(curves, data = d, method = "REML", control = control,
                 in.out = list(sp = 1.5 * found$sp, scale = found$scale))
compare(if (restarted$gcv.ubre < usual$gcv.ubre) restarted else usual)

refused <- function(phrase, model) {
  outcome <- try(export_mgcv(model, tempfile()), TRUE) # nolint: object_usage_linter.
  expect(paste("refuses:", phrase), grepl(phrase, outcome)) # nolint: object_usage_linter.
}
refused("family scaled t", gam(y ~ s(x), scat(), d, fit = FALSE))
refused("give its power", gam(exposure ~ s(x), tw(), d, fit = FALSE))
refused("not by ML", gam(y ~ s(x), data = d, method = "ML"))
refused("min.sp", gam(y ~ s(x), data = d, min.sp = 1, fit = FALSE))
refused("bam", bam(y ~ s(x), data = d, rho = 0.5))
refused("bam", bam(y ~ s(x), data = d, discrete = TRUE, fit = FALSE))
model <- gam(y ~ s(x) + z, data = d, method = "REML")
d$z[7] <- 0.5
refused("have changed", model)
finish()
