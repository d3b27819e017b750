# A known object, or a region of no known material. Pixels count from the top left.
string name  # "unknown" for such a region
uint8 label  # its id in labels/objects; 0 for such a region
float32 probability
string[] runner_up_names
float32[] runner_up_probabilities

uint32 x
uint32 y
uint32 width
uint32 height
float32 centroid_x
float32 centroid_y
uint32 area

# Where attention fell, and its place in that sequence, from 1.
uint32 attention_x
uint32 attention_y
uint32 order

uint32 track_id  # the same from frame to frame; 0 for none
