# What the comparisons with mgcv share. Each is run as: Rscript SCRIPT GAM_REML [ARGUMENT]
arguments <- commandArgs(trailingOnly = TRUE)
if (!suppressMessages(require(mgcv))) quit(status = 77)
source(file.path(here, "../../examples/gam_reml/export_mgcv.R"))

# Runs gam_reml on a model from gam(). Gives its numeric keys, its warnings, and the columns of --fitted.
gam_reml <- function(model, flags = "", more_files = function(folder) NULL) {
  folder <- tempfile()
  on.exit(unlink(folder, recursive = TRUE))
  command <- sub("^gam_reml", shQuote(arguments[1]), eval(call("export_mgcv", model, folder), parent.frame()))
  more_files(folder)
  files <- file.path(folder, c("fitted.csv", "log"))
  json <- suppressWarnings(system(paste(command, flags, "--device reference --json --fitted", files[1], "2>", files[2]),
                                  intern = TRUE))
  if (length(json) == 0) stop(utils::tail(readLines(files[2]), 1))
  fields <- regmatches(json, gregexpr('"[a-z_]+":\\[?[-+.,0-9e]*', json))[[1]]
  values <- lapply(strsplit(sub(".*:\\[?,?", "", fields), ","), as.numeric)
  c(stats::setNames(values, sub('"(.*)".*', "\\1", fields)), utils::read.csv(files[1]),
    messages = list(grep("warning", readLines(files[2]), value = TRUE)))
}

failures <- 0

expect <- function(name, holds, details = "") {
  cat(if (isTRUE(all(holds))) "ok    " else "FAILED", name, details, "\n")
  if (!isTRUE(all(holds))) failures <<- failures + 1 # nolint: assignment_linter.
}

expect_close <- function(name, errors, limits) {
  expect(name, abs(errors) <= limits, paste(names(errors), signif(errors, 2), collapse = ", "))
}

# The promise of the manual: the linear predictor within 0.05 standard errors, those within 1%, and the edf within 0.05.
expect_same_fit <- function(name, found, model, rows = TRUE) {
  wanted <- predict(model, se.fit = TRUE)
  expect_close(name, c(link = max((abs(found$link - model$linear.predictors) / wanted$se.fit)[rows]),
                       se = max(abs(found$link_se / wanted$se.fit - 1)[rows]),
                       edf = found$edf_total - sum(model$edf)), c(0.05, 0.01, 0.05))
}

finish <- function() quit(status = if (failures > 0) 1 else 0)
