string name
bool occupied     # a thing has appeared in it and not left, or things cover half of it
float32 share     # of its pixels, those that known objects and unknown regions cover; 0 to 1
uint32 count      # the things that have appeared in it and not left
