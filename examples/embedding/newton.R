# The minimum of newton.c from R.
#
#   PKG_CPPFLAGS=$(pkg-config --cflags gamhal) PKG_LIBS=$(pkg-config --libs gamhal-reference) R CMD SHLIB gamhal_r.c
#   Rscript newton.R
dyn.load("gamhal_r.so")

device <- tryCatch(.Call("open_device", FALSE), error = function(failure) {
  message("running on the reference: ", conditionMessage(failure))
  .Call("open_device", TRUE)
})

p <- 4
penalty <- toeplitz(c(2, -1, rep(0, p - 2)))
linear <- exp(1) + rowSums(penalty)
x <- numeric(p)
for (step in 1:10) {
  x <- x - .Call("solve_only", device, diag(exp(x)) + penalty, exp(x) + drop(penalty %*% x) - linear)
}
cat(.Call("device_name", device), ": x = ", paste(sprintf("%.12f", x), collapse = " "), "\n", sep = "")
