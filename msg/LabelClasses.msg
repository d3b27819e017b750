# The names of the ids in the label images: element 0 names id 1.
# Id 0 is none of the known classes, and 255 is "cannot tell".
std_msgs/Header header
string[] materials
string[] lights
string[] objects
