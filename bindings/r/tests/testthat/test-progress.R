fit <- function(...) gamhal::bam(count ~ s(x) + s(z), poisson, sim, device = device, ...)

test_that("progress is shown on request, or once a fit is long", {
  expect_match(capture_messages(fit(progress = TRUE)), "iteration [0-9]+, score")
  expect_output(expect_match(capture_messages(fit(control = list(trace = TRUE))), "iteration"), "finalise")
  expect_silent(fit(progress = FALSE))
  report <- progress_reporter(NA, patience = 0.5)
  expect_silent(report(0, 1, 1))
  Sys.sleep(0.6)
  expect_message(report(1, 1, 1), "iteration 1")
})

test_that("Ctrl-C stops the fit, and the device works afterwards", {
  expected <- coef(fit())
  reports <- 0
  press <- function(message) {
    reports <<- reports + 1
    if (reports == 2) tools::pskill(Sys.getpid(), tools::SIGINT)
    invokeRestart("muffleMessage")
  }
  outcome <- tryCatch(withCallingHandlers(fit(progress = TRUE), message = press), interrupt = function(...) "stopped")
  expect_identical(outcome, "stopped")
  expect_identical(reports, 2)
  expect_identical(coef(fit()), expected)
})

test_that("an error in a handler of progress reaches the caller", {
  expect_error(withCallingHandlers(fit(progress = TRUE), message = function(...) stop("enough")), "enough")
  expect_s3_class(fit(), "bam")
})
