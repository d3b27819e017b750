# Sony EVI-D70 (NTSC), with its D30 mode switched off. Not tried on a camera.
# Nominal values from its manual; shutter codes 0x00 to 0x05 are those of the related FCB-IX11A.
# The widest iris and the gains over 18 dB are unconfirmed, and left out.
format: bayes_color/profile
version: 1
name: Sony EVI-D70
model_ids: [0x040E]
field_rate: 59.94
delay: 0.05  # Assumed: three fields. The node waits longer where the picture shows a need.
iris_delay: 0.25  # Assumed.
shutter:  # code: N, for 1/N s
  0x00: 1
  0x01: 2
  0x02: 4
  0x03: 8
  0x04: 15
  0x05: 30
  0x06: 60
  0x07: 90
  0x08: 100
  0x09: 125
  0x0A: 180
  0x0B: 250
  0x0C: 350
  0x0D: 500
  0x0E: 725
  0x0F: 1000
  0x10: 1500
  0x11: 2000
  0x12: 3000
  0x13: 4000
  0x14: 6000
  0x15: 10000
iris:  # code: f-number. Code 0 is closed.
  0x01: 22
  0x02: 19
  0x03: 16
  0x04: 14
  0x05: 11
  0x06: 9.6
  0x07: 8
  0x08: 6.8
  0x09: 5.6
  0x0A: 4.8
  0x0B: 4
  0x0C: 3.4
  0x0D: 2.8
  0x0E: 2.4
  0x0F: 2
  0x10: 1.6
gain:  # code: dB
  0x00: -3
  0x01: 0
  0x02: 2
  0x03: 4
  0x04: 6
  0x05: 8
  0x06: 10
  0x07: 12
  0x08: 14
  0x09: 16
  0x0A: 18
