# Sony EVI-330. No manual for it was found, so EVERY TABLE IS ASSUMED: they are the EVI-D30's.
# Check them against your camera with `bayes-color probe`.
format: bayes_color/profile
version: 1
name: Sony EVI-330
assumed: [shutter, iris, gain]
field_rate: 59.94
delay: 0.05  # Assumed: three fields. The node waits longer where the picture shows a need.
iris_delay: 0.25  # Assumed.
shutter:  # code: N, for 1/N s
  0x00: 60
  0x01: 60
  0x02: 75
  0x03: 90
  0x04: 100
  0x05: 125
  0x06: 150
  0x07: 180
  0x08: 215
  0x09: 250
  0x0A: 300
  0x0B: 350
  0x0C: 425
  0x0D: 500
  0x0E: 600
  0x0F: 725
  0x10: 850
  0x11: 1000
  0x12: 1250
  0x13: 1500
  0x14: 1750
  0x15: 2000
  0x16: 2500
  0x17: 3000
  0x18: 3500
  0x19: 4000
  0x1A: 6000
  0x1B: 10000
iris:  # code: f-number. Code 0 is closed.
  0x01: 28
  0x02: 22
  0x03: 19
  0x04: 16
  0x05: 14
  0x06: 11
  0x07: 9.6
  0x08: 8
  0x09: 6.8
  0x0A: 5.6
  0x0B: 4.8
  0x0C: 4
  0x0D: 3.4
  0x0E: 2.8
  0x0F: 2.4
  0x10: 2
  0x11: 1.8
gain:  # code: dB
  0x01: 0
  0x02: 3
  0x03: 6
  0x04: 9
  0x05: 12
  0x06: 15
  0x07: 18
