<cases>
  <case fact="a sequence runs in order, and empty does nothing" gives="ab">
    <sequence><say>a</say><empty/><say>b</say></sequence>
  </case>

  <case fact="if takes the first true branch" gives="b">
    <if>
      <condition>false()</condition><say>a</say>
      <elseif><condition>true()</condition><say>b</say></elseif>
      <elseif><condition>true()</condition><say>c</say></elseif>
      <else><say>d</say></else>
    </if>
  </case>

  <case fact="if falls to else, or to nothing" gives="b">
    <if><condition>false()</condition><say>a</say><else><say>b</say></else></if>
    <if><condition>false()</condition><say>c</say></if>
  </case>

  <case fact="while tests first" gives="12">
    <while><condition>$n &lt; 2</condition><sequence><set to="$n">$n + 1</set><show>$n</show></sequence></while>
    <while><condition>false()</condition><say>x</say></while>
  </case>

  <case fact="repeatUntil tests last" gives="a">
    <repeatUntil><say>a</say><condition>true()</condition></repeatUntil>
  </case>

  <case fact="exit runs no handler" gives="!processTerminated">
    <scope>
      <faultHandlers><catchAll><invoke partnerLink="partner" operation="tell" inputVariable="in"/></catchAll></faultHandlers>
      <exit/>
    </scope>
  </case>

  <case fact="a week passes at once" gives="a@604800">
    <wait><for>'P7D'</for></wait>
    <say>a</say>
  </case>

  <case fact="a deadline in the past and a negative duration do not wait" gives="a">
    <wait><until>'2001-01-01'</until></wait>
    <wait><for>'-PT5S'</for></wait>
    <say>a</say>
  </case>

  <case fact="a wait needs a duration" gives="!invalidExpressionValue">
    <wait><for>$in.v</for></wait>
  </case>

  <case fact="forEach counts from start to final, whatever its body writes" gives="234">
    <forEach counterName="i" parallel="no">
      <startCounterValue>2</startCounterValue><finalCounterValue>4</finalCounterValue>
      <scope><sequence><show>$i</show><set to="$i">9</set></sequence></scope>
    </forEach>
  </case>

  <case fact="forEach does nothing if start exceeds final" gives="a">
    <forEach counterName="i" parallel="no">
      <startCounterValue>2</startCounterValue><finalCounterValue>1</finalCounterValue>
      <scope><say>x</say></scope>
    </forEach>
    <say>a</say>
  </case>

  <case fact="a counter value is an unsignedInt" gives="!invalidExpressionValue">
    <forEach counterName="i" parallel="no">
      <startCounterValue>$n - 1</startCounterValue><finalCounterValue>1</finalCounterValue>
      <scope><empty/></scope>
    </forEach>
  </case>

  <case fact="parallel iterations overlap and have their own counters" gives="123@1">
    <forEach counterName="i" parallel="yes">
      <startCounterValue>1</startCounterValue><finalCounterValue>3</finalCounterValue>
      <scope><sequence><sleep>1</sleep><show>$i</show></sequence></scope>
    </forEach>
  </case>

  <case fact="a completion condition ends a serial forEach early" gives="12">
    <forEach counterName="i" parallel="no">
      <startCounterValue>1</startCounterValue><finalCounterValue>5</finalCounterValue>
      <completionCondition><branches>2</branches></completionCondition>
      <scope><show>$i</show></scope>
    </forEach>
  </case>

  <case fact="a completion condition terminates the other parallel branches" gives="1TT@1">
    <forEach counterName="i" parallel="yes">
      <startCounterValue>1</startCounterValue><finalCounterValue>3</finalCounterValue>
      <completionCondition><branches>1</branches></completionCondition>
      <scope>
        <terminationHandler><say>T</say></terminationHandler>
        <sequence><wait><for>concat("PT", $i, "S")</for></wait><show>$i</show></sequence>
      </scope>
    </forEach>
  </case>

  <case fact="successfulBranchesOnly skips branches that faulted" gives="x2x4">
    <forEach counterName="i" parallel="no">
      <startCounterValue>1</startCounterValue><finalCounterValue>6</finalCounterValue>
      <completionCondition><branches successfulBranchesOnly="yes">2</branches></completionCondition>
      <scope>
        <faultHandlers><catchAll><say>x</say></catchAll></faultHandlers>
        <sequence><if><condition>$i mod 2 = 1</condition><throw faultName="t:oops"/></if><show>$i</show></sequence>
      </scope>
    </forEach>
  </case>

  <case fact="a completion condition that cannot be met faults" gives="!completionConditionFailure">
    <forEach counterName="i" parallel="no">
      <startCounterValue>1</startCounterValue><finalCounterValue>2</finalCounterValue>
      <completionCondition><branches successfulBranchesOnly="yes">1</branches></completionCondition>
      <scope>
        <faultHandlers><catchAll><empty/></catchAll></faultHandlers>
        <throw faultName="t:oops"/>
      </scope>
    </forEach>
  </case>

  <case fact="a completion condition cannot exceed the branches" gives="!invalidBranchCondition">
    <forEach counterName="i" parallel="no">
      <startCounterValue>1</startCounterValue><finalCounterValue>2</finalCounterValue>
      <completionCondition><branches>$n + 3</branches></completionCondition>
      <scope><empty/></scope>
    </forEach>
  </case>
</cases>
