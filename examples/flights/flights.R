# Which flights out of New York arrived late in 2013? See docs/flights.md.
# Usage: Rscript flights.R [cuda | cuda:N | reference | mgcv] [PLOT.pdf | PLOT.svg]
# The data are those of the R package nycflights13 (CC0), from the US Bureau of Transportation Statistics.
arguments <- commandArgs(trailingOnly = TRUE)
fitter <- if (length(arguments) >= 1) arguments[1] else "cuda"
picture <- if (length(arguments) >= 2) arguments[2] else "flights.pdf"

suppressPackageStartupMessages(library(mgcv))
data("flights", package = "nycflights13")
flights <- with(flights, data.frame(
  late = as.numeric(arr_delay >= 15), # Missing for a flight that was cancelled or diverted.
  origin = factor(origin),
  hour = hour + minute / 60,
  day = as.POSIXlt(ISOdate(year, month, day))$yday + 1,
  aircraft = factor(tailnum)
))

formula <- late ~ origin + s(hour, bs = "cr", k = 20) + s(day, bs = "cr", k = 40) + s(aircraft, bs = "re")
time <- system.time(
  model <- if (fitter == "mgcv") {
    mgcv::bam(formula, binomial, flights, discrete = TRUE)
  } else {
    gamhal::bam(formula, binomial, flights, device = fitter)
  }
)
print(summary(model, re.test = FALSE), digits = 6)
cat(sprintf(
  "%s: %d flights, %d coefficients, %.2f degrees of freedom, %.1f s (%.1f s of CPU time)\n",
  fitter, nobs(model), length(coef(model)), sum(model$edf), time[["elapsed"]], sum(time[c("user.self", "sys.self")])
))

open_picture <- if (endsWith(picture, ".svg")) svg else pdf
open_picture(picture, width = 9, height = 3, bg = "white")
par(mfrow = c(1, 3), mar = c(4, 4.5, 1, 1), las = 1)
effect <- "Effect on the log odds of a late arrival"
plot(model, select = 1, scale = 0, shade = TRUE, rug = FALSE, xlab = "Scheduled hour of departure", ylab = effect)
plot(model, select = 2, scale = 0, shade = TRUE, rug = FALSE, n = 200, xlab = "Day of the year", ylab = effect)
aircraft <- model$smooth[[3]]
hist(coef(model)[aircraft$first.para:aircraft$last.para], 30, main = NULL, xlab = effect, ylab = "Aircraft")
invisible(dev.off())
