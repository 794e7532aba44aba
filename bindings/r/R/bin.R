# Bins the variables of one marginal: a data frame, or a matrix among the parametric terms. The result is that of
# `compress`, mgcv's function: the distinct rows, with each row's place among them as the attribute "index".
#
# The order of those rows sets a smooth's constraint, and so its coefficients. The device does the work of size n, and
# mgcv then orders what is left, so that the model is the very one that mgcv would fit.
bin_variables <- function(device, variables, bins, compress) {
  if (anyNA(bins)) refuse("discrete must be one number, or one for each smooth")
  columns <- numeric_columns(variables)
  if (is.null(columns)) return(compress(variables, bins))
  # A given number of bins is for all the columns together.
  each <- if (is.null(bins)) 0 else if (NCOL(columns) == 1) bins else round(bins^(1 / ncol(columns))) + 1
  binned <- explaining(
    .Call(c_bin, device, columns, each), "gamhal_not_finite",
    before = paste0(if (is.matrix(variables)) "a parametric matrix" else toString(names(variables)), ": ")
  )
  count <- nrow(binned$values)
  if (count == NROW(columns)) return(compress(variables, bins))

  # mgcv leaves rows that are all distinct as they are, so one is repeated.
  distinct <- binned$values[c(seq_len(count), 1), , drop = FALSE]
  colnames(distinct) <- colnames(variables)
  if (is.data.frame(variables)) {
    distinct <- as.data.frame(distinct)
    whole <- vapply(variables, is.integer, TRUE) & !binned$rounded
    distinct[whole] <- lapply(distinct[whole], as.integer)
  }
  result <- compress(distinct, bins)
  index <- attr(result, "index")[binned$indices]
  if (length(index) > nrow(variables)) dim(index) <- dim(variables[[1]])
  attr(result, "index") <- index
  result
}

# A vector or matrix of doubles with a column for each variable, where the matrices of a summed term are stacked.
# Gives NULL if any variable is a factor, a date or the like.
numeric_columns <- function(variables) {
  if (is.matrix(variables)) return(if (is.numeric(variables)) as_doubles(variables))
  if (!all(vapply(variables, is.numeric, TRUE)) || length(unique(lengths(variables))) > 1) return(NULL)
  if (length(variables) == 1) return(as.double(variables[[1]]))
  vapply(variables, as.double, numeric(length(variables[[1]])), USE.NAMES = FALSE)
}
