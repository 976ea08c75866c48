import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;

/**
 * Runs a main class with "every interface" meaning loopback alone. With Kerberos, Accumulo's servers
 * ignore the address that they are told to listen on.
 */
public class OnLoopback {
  public static void main(String[] arguments) throws Exception {
    var holder = InetAddress.class.getDeclaredField("holder");
    holder.setAccessible(true);
    var wildcard = holder.get(new InetSocketAddress(0).getAddress());
    var address = wildcard.getClass().getDeclaredField("address");
    address.setAccessible(true);
    address.setInt(wildcard, 0x7f000001);
    if (!new InetSocketAddress(0).getAddress().isLoopbackAddress()) {
      throw new IllegalStateException("This Java would listen on every interface.");
    }
    Object rest = Arrays.copyOfRange(arguments, 1, arguments.length);
    Class.forName(arguments[0]).getMethod("main", String[].class).invoke(null, rest);
  }
}
