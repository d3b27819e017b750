# Any UVC webcam with manual exposure. Its shutter table is read from the device, in UVC's unit of
# 100 microseconds. Not every webcam keeps to that: check with `bayes-color probe --profile uvc`.
format: bayes_color/profile
version: 1
name: UVC webcam
control: uvc
assumed: [shutter]
field_rate: 30
delay: 0.1  # Assumed: three frames. The node waits longer where the picture shows a need.
