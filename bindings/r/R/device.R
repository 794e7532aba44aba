# Each device is opened by the first call that names it, and stays open.
devices <- new.env()

open_device <- function(device, threads = 0) {
  if (!is.character(device) || length(device) != 1 || !grepl("^(reference|cuda|cuda:[0-9]{1,6})$", device)) {
    refuse("device must be \"cuda\", \"cuda:N\" or \"reference\"")
  }
  if (device == "cuda") device <- "cuda:0"
  key <- paste(device, threads)
  if (is.null(devices[[key]])) {
    devices[[key]] <- if (device == "reference") {
      .Call(c_open_reference)
    } else {
      explaining(
        .Call(c_open_cuda, as.integer(sub("cuda:", "", device)), as.integer(threads)), "gamhal_device_unavailable",
        after = "\ndevice = \"reference\" runs on the CPU, slowly."
      )
    }
  }
  devices[[key]]
}
