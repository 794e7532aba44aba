# Errors, and the checks of single arguments.

# In the order of the library's codes, from 0.
status_names <- c(
  "ok", "invalid_argument", "not_finite", "not_positive_definite", "rank_deficient", "not_converged",
  "out_of_memory", "device_unavailable", "device_lost", "backend_failure"
)

# The library counts from 0, and gives -1 for none.
from_one <- function(index) ifelse(index < 0, NA_integer_, as.integer(index) + 1L)

signal <- function(code, message, pivot = NA_integer_, member = NA_integer_) {
  classes <- c(paste0("gamhal_", code), "gamhal_error")
  stop(errorCondition(message, code = code, pivot = pivot, member = member, class = classes))
}

# The compiled code calls these two.
signal_failure <- function(status, message, pivot, member) {
  signal(status_names[status + 1], message, from_one(pivot), from_one(member))
}

member_status <- function(codes, pivots) data.frame(code = status_names[codes + 1], pivot = from_one(pivots))

refuse <- function(...) signal("invalid_argument", paste0(...))

# Evaluates `code`, and puts text around the message of its error of the given class.
explaining <- function(code, class, before = "", after = "") {
  withCallingHandlers(code, gamhal_error = function(error) {
    if (inherits(error, class)) {
      error$message <- paste0(before, error$message, after)
      stop(error)
    }
  })
}

check_number <- function(value, name, what = "a finite number", holds = function(x) TRUE) {
  if (!is.numeric(value) || length(value) != 1 || !is.finite(value) || !holds(value)) refuse(name, " must be ", what)
  as.double(value)
}

check_positive <- function(value, name) check_number(value, name, "a positive number", function(x) x > 0)

is_count <- function(x, least = 1) is.finite(x) & x >= least & x <= .Machine$integer.max & x == round(x)

check_count <- function(value, name) check_number(value, name, "a positive whole number", is_count)

check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) refuse(name, " must be TRUE or FALSE")
  value
}
