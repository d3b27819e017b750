# One of the scene model's lights, as estimated in a frame.
string name
float32 share       # of the frame's pixels
float32[3] colour   # linear RGB
