(* What OCaml programs ask of the kernel, each after enough allocation to pass a safe point. *)
let churn () =
  for i = 1 to 3_000_000 do
    ignore (Sys.opaque_identity (List.init 2 (( + ) i)))
  done

let rec depth n = if n = 0 then 0 else 1 + depth (n - 1)

let overflow () =
  match depth max_int with
  | _ -> "returned"
  | exception Stack_overflow -> "overflowed"

let overflow_in_thread () =
  let result = ref "" in
  Thread.join (Thread.create (fun () -> result := overflow ()) ());
  !result

let fork () =
  match Unix.fork () with
  | 0 ->
      churn ();
      Unix._exit 7
  | child -> if snd (Unix.waitpid [] child) = WEXITED 7 then "forked" else "lost the child"

let spawn () =
  let from_child = Unix.open_process_in "echo spawned" in
  let line = input_line from_child in
  ignore (Unix.close_process_in from_child);
  line

let files () =
  let name, channel = Filename.open_temp_file "safe" ".data" in
  Marshal.to_channel channel [ "marshalled" ] [];
  close_out channel;
  let channel = open_in_bin name in
  let words : string list = Marshal.from_channel channel in
  close_in channel;
  Sys.remove name;
  List.hd words

let clocks () =
  Random.self_init ();
  Unix.sleepf 0.001;
  [ Sys.time (); Unix.gettimeofday (); (Unix.times ()).tms_utime; Random.float 1. ]
  |> List.for_all (fun each -> each >= 0.)
  |> string_of_bool

(* The recorder's breakpoint raises SIGTRAP, which must stay blocked and keep its handler. *)
let blocked_trap () =
  let caught = ref false in
  Sys.set_signal Sys.sigtrap (Signal_handle (fun _ -> caught := true));
  ignore (Unix.sigprocmask SIG_BLOCK [ Sys.sigtrap ]);
  churn ();
  let was_blocked = List.mem Sys.sigtrap (Unix.sigprocmask SIG_UNBLOCK [ Sys.sigtrap ]) in
  Unix.kill (Unix.getpid ()) Sys.sigtrap;
  churn ();
  string_of_bool (was_blocked && !caught)

let compact () =
  Gc.compact ();
  "compacted"

let () =
  Gc.set { (Gc.get ()) with stack_limit = 100_000 };
  [ overflow; overflow; fork; spawn; files; clocks; blocked_trap; overflow_in_thread; compact ]
  |> List.iter (fun each ->
         churn ();
         print_endline (each ()))
