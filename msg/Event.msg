# Something has changed in the view. The header is that of the frame that showed it.
string APPEARED="appeared"
string LEFT="left"
string VIEW_CHANGED="view_changed"    # over most of the view: rain, snow, a moved camera
string VIEW_RESTORED="view_restored"

std_msgs/Header header
string kind
string zone               # empty if no zones are set
DetectedObject detection  # as last seen; empty for the whole view
